/*
 * glibc's objects are chunks with a header, which stays behind when a chunk is merged with another.
 * So a header is believed only if both neighbours agree with it. Small chunks that are freed into a
 * thread's cache or an arena's fast bin keep all signs of being in use, and are told by their
 * links.
 */
#include <unistd.h>

#include "agent/source/heap/allocators/functions.h"
#include "agent/source/heap/allocators/names.h"
#include "agent/source/heap/allocators/variables.h"

enum {
	PREVIOUS_IN_USE = 1,
	IS_MAPPED = 2,
	IN_OTHER_ARENA = 4,
	FLAGS = 7,

	HEADER_SIZE = 16,
	ALIGNMENT = 16,
	SMALLEST_CHUNK = 32,
	LARGEST_FAST_CHUNK = 160,
	LARGEST_CACHED_CHUNK = 1040,
	OTHER_HEAP_ALIGNMENT = 64 << 20,
	HUGE_PAGE_SIZE = 2 << 20,

	CACHE_BINS = 64,
	/* In an arena. Before 2.27 both were a word earlier. */
	FAST_BINS = 16,
	LAST_BIN = 2128,

	MAX_KEYS = 64,
	MAX_LIST_STEPS = 32,
};

/* As it lies in memory. The last two words are the object's first. */
typedef struct {
	uint64_t previous_size;
	uint64_t size_and_flags;
	uint64_t link;
	uint64_t key;
} Chunk;

typedef struct {
	bool is_read;
	bool mangles_links; /* from 2.32 */
	uint64_t main_fast_bins;
	/* From 2.34 one of these marks a cached chunk. Before, its cache's address did. */
	uint64_t keys[MAX_KEYS];
	size_t key_count;
} Books;

typedef struct {
	const Books *books;
	ProcessMemory *memory;
	uint64_t address; /* of the header */
	uint64_t size;
	Chunk chunk;
} Look;

static char *recognize(const HostModule *module)
{
	bool is_glibc = heap_names_find(module, "main_arena") ||
	                (heap_names_find(module, "gnu_get_libc_version") &&
	                 heap_names_find(module, "__libc_malloc"));

	return is_glibc ? g_strdup("") : NULL;
}

static bool note_key(void *context, G_GNUC_UNUSED uint64_t address, const uint64_t *words)
{
	Books *books = context;
	int bits = __builtin_popcountll(words[0]);

	if (words[0] >> 48 && bits > 12 && bits < 52)
		books->keys[books->key_count++] = words[0];
	return books->key_count == MAX_KEYS;
}

/* An empty bin is two links to itself. The last is always empty, and soon after it comes a ring. */
static bool note_main_arena(void *context, uint64_t address, const uint64_t *words)
{
	Books *books = context;
	uint64_t arena = address - LAST_BIN, next = words[4];

	if (words[0] != address - HEADER_SIZE || words[1] != words[0] || words[2] == address ||
	    (next != arena && next != arena + WORD && (!next || next % OTHER_HEAP_ALIGNMENT > 64)))
		return false;
	books->main_fast_bins = arena + FAST_BINS;
	return true;
}

static const Books *read_books(const FoundAllocator *found, ProcessMemory *memory)
{
	Books *books = found->state;

	if (!books->is_read) {
		books->is_read = true;
		books->mangles_links = heap_names_find(found->module, "__libc_early_init");
		variables_search(variables_range(found, "main_arena"), memory, note_main_arena,
		                 books);
		variables_search(variables_range(found, "tcache_key"), memory, note_key, books);
	}
	return books;
}

static uint64_t size_at(const Look *look, uint64_t header)
{
	return process_memory_word(look->memory, header + WORD) & ~(uint64_t)FLAGS;
}

static uint64_t unmangle(const Look *look, uint64_t place, uint64_t link)
{
	return look->books->mangles_links ? link ^ place >> 12 : link;
}

typedef enum { LIST_HAS_IT, LIST_LACKS_IT, LIST_IS_LONG } ListAnswer;

/* Each link is `offset` bytes after where the one before it points. */
static ListAnswer search_list(const Look *look, uint64_t head, uint64_t offset)
{
	uint64_t at = process_memory_word(look->memory, head);

	for (int step = 0; step < MAX_LIST_STEPS; step++) {
		if (!may_be_pointer(at, ALIGNMENT))
			return LIST_LACKS_IT;
		at += offset;
		if (at == look->address + HEADER_SIZE)
			return LIST_HAS_IT;
		at = unmangle(look, at, process_memory_word(look->memory, at));
	}
	return LIST_IS_LONG;
}

/* A cache is itself a chunk: a count of one or two bytes for each bin, and then their heads. */
static bool is_in_cache_at(const Look *look, uint64_t cache)
{
	uint64_t counts_size = size_at(look, cache - HEADER_SIZE) - HEADER_SIZE - CACHE_BINS * WORD;
	uint64_t bin = (look->size - SMALLEST_CHUNK) / ALIGNMENT;

	return (counts_size == CACHE_BINS || counts_size == 2 * CACHE_BINS) &&
	       search_list(look, cache + counts_size + bin * WORD, 0) != LIST_LACKS_IT;
}

static bool is_cached(const Look *look)
{
	for (size_t i = 0; i < look->books->key_count; i++)
		if (look->chunk.key == look->books->keys[i])
			return true;
	return may_be_pointer(look->chunk.key, ALIGNMENT) && is_in_cache_at(look, look->chunk.key);
}

static uint64_t find_fast_bins(const Look *look)
{
	if (!(look->chunk.size_and_flags & IN_OTHER_ARENA))
		return look->books->main_fast_bins;
	uint64_t arena =
		process_memory_word(look->memory, look->address & -(uint64_t)OTHER_HEAP_ALIGNMENT);

	for (uint64_t start = arena, tries = 0; tries < 2; start -= WORD, tries++) {
		uint64_t links[2];

		process_memory_read(look->memory, start + LAST_BIN, links, sizeof links);
		if (links[0] == start + LAST_BIN - HEADER_SIZE && links[1] == links[0])
			return start + FAST_BINS;
	}
	return 0;
}

/*
 * A live object has such a link only if it came from the bin and its first word was never written,
 * so a bin that is too long to search counts as having it. That is not so for a link to nothing,
 * which only the last of a bin has.
 */
static bool is_in_fast_bin(const Look *look, uint64_t next)
{
	if (look->size > LARGEST_FAST_CHUNK || (next && size_at(look, next) != look->size))
		return false;
	uint64_t bins = find_fast_bins(look), bin = (look->size - SMALLEST_CHUNK) / ALIGNMENT;
	ListAnswer answer = bins ? search_list(look, bins + bin * WORD, HEADER_SIZE) : LIST_IS_LONG;

	return answer == LIST_HAS_IT || (answer == LIST_IS_LONG && next);
}

static bool is_set_aside(const Look *look)
{
	uint64_t next = unmangle(look, look->address + HEADER_SIZE, look->chunk.link);

	if (look->size > LARGEST_CACHED_CHUNK || (next && !may_be_pointer(next, ALIGNMENT)))
		return false;
	return is_cached(look) || is_in_fast_bin(look, next);
}

/* A free chunk that has swallowed this one is larger than this header says. */
static bool previous_agrees(const Look *look)
{
	uint64_t expected = look->chunk.previous_size, previous = look->address - expected;

	if (look->chunk.size_and_flags & PREVIOUS_IN_USE)
		return true;
	uint64_t size = size_at(look, previous);

	/* While it is being split, its two parts make up the size. */
	return size >= SMALLEST_CHUNK &&
	       (size == expected ||
	        (size < expected && size + size_at(look, previous + size) == expected));
}

static bool next_agrees(const Look *look)
{
	return process_memory_word(look->memory, look->address + look->size + WORD) &
	       PREVIOUS_IN_USE;
}

static bool is_mapping_for(const Look *look, uint64_t asked)
{
	uint64_t page = getpagesize(), before = look->chunk.previous_size;
	uint64_t whole = before + look->size, object = look->address + HEADER_SIZE;
	uint64_t slack = whole % HUGE_PAGE_SIZE ? 2 * page + (object & -object) : HUGE_PAGE_SIZE;

	return (look->address - before) % page == 0 && whole % page == 0 &&
	       look->size - HEADER_SIZE - asked <= slack;
}

static ObjectState look_at(FoundAllocator *found, ProcessMemory *memory, uint64_t address,
                           uint64_t size)
{
	Look look = { read_books(found, memory), memory, .address = address - HEADER_SIZE };
	uint64_t least = MAX((size + WORD + ALIGNMENT - 1) & -(uint64_t)ALIGNMENT, SMALLEST_CHUNK);

	process_memory_read(memory, look.address, &look.chunk, sizeof look.chunk);
	look.size = look.chunk.size_and_flags & ~(uint64_t)FLAGS;
	if (look.chunk.size_and_flags & IS_MAPPED)
		return is_mapping_for(&look, size) ? OBJECT_IN_USE : OBJECT_FREE;
	/* What is too small to be a chunk of its own is left on the end. */
	if (look.size - least > SMALLEST_CHUNK || look.size % ALIGNMENT || !next_agrees(&look) ||
	    !previous_agrees(&look) || is_set_aside(&look))
		return OBJECT_FREE;
	return OBJECT_IN_USE;
}

const Allocator glibc_allocator = {
	.name = "glibc",
	.recognize = recognize,
	.functions = (const FunctionName *const[]){ c_functions, NULL },
	.state_size = sizeof(Books),
	.look = look_at,
};
