/*
 * In gperftools' tcmalloc the page map leads to a span, which is one large object or many small
 * ones. A free small object is on a list through its first word: its span's, or a cache's. A live
 * object's first word may look just the same, so only a walk from a list's head tells.
 */
#include <string.h>

#include "agent/source/heap/allocators/functions.h"
#include "agent/source/heap/allocators/names.h"
#include "agent/source/heap/allocators/page_map.h"
#include "agent/source/heap/allocators/tcmalloc_caches.h"

enum { MAX_SPAN_COPY = 64 << 10, MAX_SPAN_OBJECTS = 8192 };

/* As it lies in memory. */
typedef struct {
	uint64_t first_page;
	uint64_t pages;
	uint64_t links[2];
	uint64_t free_objects;
	uint32_t objects_out : 16;
	uint32_t size_class : 8;
	uint32_t free_list : 2; /* 0 if it is in use */
} Span;

typedef struct {
	PageMap map;
	TcmallocCaches caches;
} Books;

static const FunctionName own_functions[] = {
	{ "tc_free", HEAP_FREE, USE_OWN },
	{ "tc_free_sized", HEAP_FREE, USE_OWN },
	{ "tc_delete", HEAP_FREE, USE_OWN },
	{ "tc_malloc", HEAP_MALLOC, USE_OWN },
	{ "tc_new", HEAP_MALLOC, USE_OWN },
	{ "tc_calloc", HEAP_CALLOC, USE_OWN },
	{ "tc_realloc", HEAP_REALLOC, USE_OWN },
	{ "tc_malloc_skip_new_handler", HEAP_MALLOC, USE_OWN },
	{ "tc_memalign", HEAP_MEMALIGN, USE_OWN },
	{ "tc_posix_memalign", HEAP_POSIX_MEMALIGN, USE_OWN },
	{ 0 },
};

static char *recognize(const HostModule *module)
{
	return heap_names_find(module, "tc_malloc") ? g_strdup("") : NULL;
}

static PageRun read_run(ProcessMemory *memory, uint64_t entry, G_GNUC_UNUSED unsigned page_bits)
{
	Span span = { 0 };

	if (may_be_pointer(entry, WORD))
		process_memory_read(memory, entry, &span, sizeof span);
	return (PageRun){ span.first_page, span.pages };
}

static const PageMapKind page_map_kind = {
	.symbols = (const char *const[]){ "6Static9pageheap_E", NULL },
	.shapes = (const PageMapShape[]){ { 13, 18 }, { 15, 17 }, { 16, 16 }, { 0 } },
	.read_run = read_run,
};

/* realloc() leaves an object where it is until it has shrunk to half. */
static bool may_be_for(uint64_t room, uint64_t slack, uint64_t size)
{
	return size <= room && room / 2 <= size + slack;
}

/* A list that does not have the length which the span gives it was changed meanwhile. */
static bool is_on_span_list(ProcessMemory *memory, const Span *span, uint64_t start,
                            uint64_t length, uint64_t each, uint64_t address)
{
	g_autofree char *copy =
		length <= MAX_SPAN_COPY ? process_memory_copy(memory, start, length) : NULL;
	uint64_t at = span->free_objects,
		 left = length / each - MIN(span->objects_out, length / each);
	bool is_on_it = false;

	for (; left && at - start <= length - WORD; left--) {
		is_on_it |= at == address;
		if (copy)
			memcpy(&at, copy + (at - start), sizeof at);
		else
			at = process_memory_word(memory, at);
	}
	return is_on_it && !left && !at;
}

static ObjectState look_at_small(Books *books, const FoundAllocator *found, ProcessMemory *memory,
                                 const Span *span, uint64_t address, uint64_t size)
{
	uint64_t start = span->first_page << books->map.shape.page_bits;
	uint64_t length = span->pages << books->map.shape.page_bits;
	uint64_t each = tcmalloc_class_size(&books->caches, found, memory, span->size_class);

	if (!each || length / each > MAX_SPAN_OBJECTS)
		return OBJECT_UNKNOWN;
	if ((address - start) % each || address - start + each > length ||
	    !may_be_for(each, MIN(address & -address, each), size))
		return OBJECT_FREE;
	uint64_t link = process_memory_word(memory, address);

	if (link && !may_be_pointer(link, WORD))
		return OBJECT_IN_USE;
	if (span->free_objects && (!link || link - start < length) &&
	    is_on_span_list(memory, span, start, length, each, address))
		return OBJECT_FREE;
	return tcmalloc_caches_look(&books->caches, memory, span->size_class, address, link);
}

static ObjectState look_at(FoundAllocator *found, ProcessMemory *memory, uint64_t address,
                           uint64_t size)
{
	Books *books = found->state;
	Span span;

	if (!page_map_find(&books->map, &page_map_kind, found, memory, address))
		return OBJECT_UNKNOWN;
	unsigned page_bits = books->map.shape.page_bits;

	/* Entries are never cleared, so the span must still reach this page. */
	process_memory_read(memory, page_map_entry(&books->map, memory, address), &span,
	                    sizeof span);
	if ((address >> page_bits) - span.first_page >= span.pages || span.free_list)
		return OBJECT_FREE;
	if (span.size_class)
		return look_at_small(books, found, memory, &span, address, size);
	return address == span.first_page << page_bits &&
	                       may_be_for(span.pages << page_bits, UINT64_C(1) << page_bits, size)
	               ? OBJECT_IN_USE
	               : OBJECT_FREE;
}

static void clear_books(void *books)
{
	tcmalloc_caches_clear(&((Books *)books)->caches);
}

const Allocator tcmalloc_allocator = {
	.name = "tcmalloc",
	.recognize = recognize,
	.functions =
		(const FunctionName *const[]){ c_functions, cxx_operators, own_functions, NULL },
	.state_size = sizeof(Books),
	.clear_state = clear_books,
	.look = look_at,
};
