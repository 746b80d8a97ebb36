#include "agent/source/heap/allocators/tcmalloc_caches.h"

#include "common/base/clock.h"

enum {
	CENTRAL_LIST_SIZE = 1216,
	CENTRAL_LIST_CLASS = 8,
	CENTRAL_LIST_BATCHES = 128,
	BATCHES = 64,
	PROVING_CLASSES = 6,
	OTHER_FIELDS_SIZE = 256, /* at most, after a thread's lists */

	MAX_LIST_LENGTH = 16384,
	MAX_STEPS = 32768, /* for one class */
	MAX_KEPT = 65536,  /* objects of all classes */
	TRIES = 3,
};

/* Far less than the time between an object's allocation and the next round of looks. */
#define LIFE_NS (20 * NS_PER_MS)

/* These two are as they lie in memory. A thread's cache begins with a list for each class. */
typedef struct {
	uint64_t head;
	uint32_t length;
	uint32_t limits[3];
	uint32_t object_size;
} ThreadList;

typedef struct {
	struct {
		uint64_t head;
		uint64_t tail;
	} batches[BATCHES];
	uint32_t count;
} Batches;

typedef struct {
	TcmallocCaches *caches;
	ProcessMemory *memory;
} Search;

typedef struct {
	uint64_t address;
	uint64_t link;
} Step;

typedef struct {
	ProcessMemory *memory;
	CachedClass *cached;
	GArray *steps; /* of Step, along one list */
	size_t steps_left;
} Walk;

void tcmalloc_caches_clear(TcmallocCaches *caches)
{
	for (size_t i = 0; i < MAX_SIZE_CLASSES; i++)
		g_clear_pointer(&caches->classes[i].links, g_hash_table_unref);
}

static bool is_thread_cache(ProcessMemory *memory, uint64_t address)
{
	ThreadList lists[4];

	return may_be_pointer(address, WORD) &&
	       process_memory_read(memory, address, lists, sizeof lists) &&
	       lists[0].object_size == 0 && lists[1].object_size == 8 &&
	       lists[2].object_size == 16 &&
	       (lists[3].object_size == 32 || lists[3].object_size == 24);
}

static bool note_root(void *context, uint64_t address, const uint64_t *words)
{
	const Search *search = context;

	if (is_thread_cache(search->memory, words[0]))
		search->caches->roots[search->caches->root_count++] = address;
	return search->caches->root_count == MAX_THREAD_ROOTS;
}

/* Each central list has the number of its class. */
static bool note_central_lists(void *context, uint64_t address, const uint64_t *words)
{
	const Search *search = context;

	if (words[0] != 1)
		return false;
	for (uint64_t i = 1; i < PROVING_CLASSES; i++)
		if (process_memory_word(search->memory, address + i * CENTRAL_LIST_SIZE) != i + 1)
			return false;
	search->caches->central_lists = address - CENTRAL_LIST_CLASS - CENTRAL_LIST_SIZE;
	return true;
}

static void read_sizes(TcmallocCaches *caches, ProcessMemory *memory)
{
	ThreadList lists[MAX_SIZE_CLASSES];
	size_t count = 1;

	process_memory_read(memory, process_memory_word(memory, caches->roots[0]), lists,
	                    sizeof lists);
	for (; count < MAX_SIZE_CLASSES && lists[count].object_size > lists[count - 1].object_size;
	     count++)
		caches->sizes[count] = lists[count].object_size;
	caches->class_count = count > 1 ? count : 0;
}

uint64_t tcmalloc_class_size(TcmallocCaches *caches, const FoundAllocator *found,
                             ProcessMemory *memory, unsigned size_class)
{
	Search search = { caches, memory };

	if (!caches->class_count && patience_begin(&caches->patience)) {
		caches->root_count = 0;
		variables_search(variables_range(found, "11ThreadCache13thread_heaps_E"), memory,
		                 note_root, &search);
		variables_search(variables_range(found, "6Static14central_cache_E"), memory,
		                 note_central_lists, &search);
		if (caches->root_count)
			read_sizes(caches, memory);
		patience_end(&caches->patience);
	}
	return size_class < caches->class_count ? caches->sizes[size_class] : 0;
}

static bool add_thread(TcmallocCaches *caches, ProcessMemory *memory, uint64_t address)
{
	for (size_t i = 0; i < caches->thread_count; i++)
		if (caches->threads[i] == address)
			return false;
	if (caches->thread_count == MAX_THREAD_CACHES || !is_thread_cache(memory, address))
		return false;
	caches->threads[caches->thread_count++] = address;
	return true;
}

/* Where the links are differs between releases, and shows only once there are two threads. */
static void add_neighbours(TcmallocCaches *caches, ProcessMemory *memory, uint64_t thread)
{
	uint64_t words[(MAX_SIZE_CLASSES * sizeof(ThreadList) + OTHER_FIELDS_SIZE) / WORD];
	size_t start =
		caches->link ? caches->link - WORD : caches->class_count * sizeof(ThreadList);
	size_t count = caches->link ? 3 : (sizeof words - start) / WORD;

	process_memory_read(memory, thread + start, words, count * WORD);
	for (size_t i = 0; i < count; i++)
		if (add_thread(caches, memory, words[i]) && !caches->link)
			caches->link = start + i * WORD;
}

static void list_threads(TcmallocCaches *caches, ProcessMemory *memory)
{
	caches->thread_count = 0;
	for (size_t i = 0; i < caches->root_count; i++)
		add_thread(caches, memory, process_memory_word(memory, caches->roots[i]));
	for (size_t i = 0; i < caches->thread_count; i++)
		add_neighbours(caches, memory, caches->threads[i]);
	caches->threads_expire_ns = monotonic_ns() + LIFE_NS;
}

/* False unless it comes to a proper end. */
static bool follow(Walk *walk, uint64_t at, size_t most)
{
	g_array_set_size(walk->steps, 0);
	for (; may_be_pointer(at, WORD) && walk->steps->len < most && walk->steps_left;
	     walk->steps_left--) {
		Step step = { at, process_memory_word(walk->memory, at) };

		g_array_append_val(walk->steps, step);
		at = step.link;
	}
	return !at;
}

static void keep_steps(const Walk *walk)
{
	for (guint i = 0; i < walk->steps->len; i++) {
		const Step *step = &g_array_index(walk->steps, Step, i);

		g_hash_table_insert(walk->cached->links, GSIZE_TO_POINTER(step->address),
		                    GSIZE_TO_POINTER(step->link));
	}
}

/* An object that is taken meanwhile may lead on to live ones, but hardly to just as many. */
static void read_thread_list(Walk *walk, uint64_t address)
{
	for (int try = 0; try < TRIES; try++) {
		ThreadList list;

		process_memory_read(walk->memory, address, &list, sizeof list);
		if (follow(walk, list.head, MIN(list.length, MAX_LIST_LENGTH)) &&
		    walk->steps->len == list.length) {
			keep_steps(walk);
			return;
		}
	}
}

static void read_batches(Walk *walk, uint64_t address)
{
	Batches all;

	process_memory_read(walk->memory, address, &all, sizeof all);
	for (size_t i = 0; i < MIN(all.count, BATCHES); i++)
		if (follow(walk, all.batches[i].head, MAX_LIST_LENGTH) && walk->steps->len &&
		    g_array_index(walk->steps, Step, walk->steps->len - 1).address ==
		            all.batches[i].tail)
			keep_steps(walk);
}

static bool make_room(TcmallocCaches *caches, int64_t now_ns)
{
	size_t kept = 0;

	for (CachedClass *at = caches->classes; at < caches->classes + MAX_SIZE_CLASSES; at++) {
		if (now_ns > at->expires_ns)
			g_clear_pointer(&at->links, g_hash_table_unref);
		kept += at->links ? g_hash_table_size(at->links) : 0;
	}
	return kept <= MAX_KEPT;
}

static void read_class(TcmallocCaches *caches, ProcessMemory *memory, unsigned size_class)
{
	g_autoptr(GArray) steps = g_array_new(FALSE, FALSE, sizeof(Step));
	CachedClass *cached = &caches->classes[size_class];
	Walk walk = { memory, cached, steps, MAX_STEPS };
	int64_t began_ns = monotonic_ns();

	if (!make_room(caches, began_ns))
		return;
	cached->links = g_hash_table_new(NULL, NULL);
	if (began_ns > caches->threads_expire_ns)
		list_threads(caches, memory);
	if (caches->central_lists)
		read_batches(&walk, caches->central_lists +
		                            (uint64_t)size_class * CENTRAL_LIST_SIZE +
		                            CENTRAL_LIST_BATCHES);
	for (size_t i = 0; i < caches->thread_count; i++)
		read_thread_list(&walk, caches->threads[i] + size_class * sizeof(ThreadList));
	cached->is_whole = caches->central_lists && walk.steps_left;
	/* Long lists serve for longer, so that a round of looks does not keep reading them. */
	cached->expires_ns =
		monotonic_ns() + LIFE_NS + (int64_t)(MAX_STEPS - walk.steps_left) * 20 * NS_PER_US;
}

ObjectState tcmalloc_caches_look(TcmallocCaches *caches, ProcessMemory *memory, unsigned size_class,
                                 uint64_t address, uint64_t link)
{
	const CachedClass *cached = &caches->classes[size_class];
	void *link_then;

	if (!cached->links || monotonic_ns() > cached->expires_ns)
		read_class(caches, memory, size_class);
	if (!cached->links)
		return OBJECT_UNKNOWN;
	/* One that has another first word by now has been handed out since. */
	if (g_hash_table_lookup_extended(cached->links, GSIZE_TO_POINTER(address), NULL,
	                                 &link_then) &&
	    GPOINTER_TO_SIZE(link_then) == link)
		return OBJECT_FREE;
	return cached->is_whole ? OBJECT_IN_USE : OBJECT_UNKNOWN;
}
