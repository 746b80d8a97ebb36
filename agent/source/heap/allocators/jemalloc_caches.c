#include "agent/source/heap/allocators/jemalloc_caches.h"

#include <string.h>

#include "common/base/clock.h"

enum {
	THREAD_DATA_SIZE = 3072, /* as much as holds the bins and the ring's links */
	SMALLEST_PAGE_SIZE = 4096,
	LEAST_SMALL_BINS = 32,
	MAX_BIN_SIZE = 16 << 10,
};

#define THREAD_LIST_LIFE_NS (20 * NS_PER_MS)

/* As it lies in memory. A stack grows down, from its end. */
typedef union {
	struct {
		uint64_t top;
		uint64_t requests;
		uint16_t low_water;
		uint16_t start_bits;
		uint16_t end_bits;
	} marked;
	struct {
		int32_t low_water;
		uint32_t count;
		uint64_t requests;
		uint64_t end;
	} counted;
} Bin;

typedef struct {
	JemallocCaches *caches;
	ProcessMemory *memory;
	uint8_t data[THREAD_DATA_SIZE];
} Search;

static struct iovec stack_of(const Bin *bin, bool has_counts)
{
	uint64_t size = has_counts ? (uint64_t)bin->counted.count * WORD
	                           : (uint16_t)(bin->marked.end_bits - bin->marked.top);
	uint64_t top = has_counts ? bin->counted.end - size : bin->marked.top;

	if (!may_be_pointer(top, WORD) || size % WORD || size > MAX_BIN_SIZE)
		return (struct iovec){ 0 };
	return (struct iovec){ (void *)top, size };
}

/* Where the stack of the bin at this offset ends, or 0 if it is no bin. */
static uint64_t end_of_stack(const Search *search, size_t offset)
{
	Bin bin;

	memcpy(&bin, search->data + offset, sizeof bin);
	struct iovec stack = stack_of(&bin, search->caches->has_counts);

	return (uintptr_t)stack.iov_base + stack.iov_len;
}

/* Bins are told by their stacks, which follow one another in memory. Gives the offset after them.
 */
static size_t add_bins(const Search *search, size_t offset, uint64_t *last_end)
{
	JemallocCaches *caches = search->caches;

	for (; offset + sizeof(Bin) <= THREAD_DATA_SIZE && caches->bin_count < MAX_CACHED_CLASSES;
	     offset += sizeof(Bin)) {
		uint64_t end = end_of_stack(search, offset);

		if (!end || (*last_end && end - *last_end - 1 >= MAX_BIN_SIZE))
			break;
		caches->bins[caches->bin_count++] = offset;
		*last_end = end;
	}
	return offset;
}

static bool find_bins(const Search *search, bool has_counts)
{
	JemallocCaches *caches = search->caches;

	caches->has_counts = has_counts;
	for (size_t offset = 0; offset < THREAD_DATA_SIZE; offset += WORD) {
		uint64_t last_end = 0;

		caches->bin_count = 0;
		size_t after = add_bins(search, offset, &last_end), small_count = caches->bin_count;

		if (small_count < LEAST_SMALL_BINS)
			continue;
		/* 5.2 has other fields between the small classes and the large. */
		for (; has_counts && after < THREAD_DATA_SIZE && caches->bin_count == small_count;
		     after += WORD)
			add_bins(search, after, &last_end);
		return true;
	}
	return false;
}

/* The link to the next thread's data is followed, there, by one that leads back. */
static bool find_link(const Search *search, uint64_t thread)
{
	for (size_t offset = 0; offset < THREAD_DATA_SIZE; offset += WORD) {
		uint64_t next;

		memcpy(&next, search->data + offset, sizeof next);
		if (may_be_pointer(next, WORD) &&
		    process_memory_word(search->memory, next + offset + WORD) == thread) {
			search->caches->link = offset;
			return true;
		}
	}
	return false;
}

static bool try_ring(void *context, uint64_t address, const uint64_t *words)
{
	Search *search = context;
	uint64_t thread = words[0];
	size_t in_page = MIN(SMALLEST_PAGE_SIZE - thread % SMALLEST_PAGE_SIZE, THREAD_DATA_SIZE);

	if (!may_be_pointer(thread, WORD) ||
	    !process_memory_read(search->memory, thread, search->data, in_page))
		return false;
	process_memory_read(search->memory, thread + in_page, search->data + in_page,
	                    THREAD_DATA_SIZE - in_page);
	if (!(find_bins(search, false) || find_bins(search, true)) || !find_link(search, thread))
		return false;
	search->caches->ring = address;
	return true;
}

static bool find_ring(JemallocCaches *caches, const FoundAllocator *found, ProcessMemory *memory)
{
	if (!caches->ring && patience_begin(&caches->patience)) {
		variables_search(variables_range(found, "tsd_nominal_tsds"), memory, try_ring,
		                 &(Search){ caches, memory, { 0 } });
		patience_end(&caches->patience);
	}
	return caches->ring;
}

static void list_threads(JemallocCaches *caches, ProcessMemory *memory)
{
	uint64_t first = process_memory_word(memory, caches->ring), thread = first;

	for (caches->thread_count = 0; thread && caches->thread_count < MAX_CACHING_THREADS;) {
		caches->threads[caches->thread_count++] = thread;
		thread = process_memory_word(memory, thread + caches->link);
		if (thread == first)
			break;
	}
	caches->listed_ns = monotonic_ns();
}

static bool read_bins(const JemallocCaches *caches, ProcessMemory *memory, unsigned size_class,
                      Bin *bins)
{
	struct iovec pieces[MAX_CACHING_THREADS];

	for (size_t i = 0; i < caches->thread_count; i++)
		pieces[i] = (struct iovec){ (void *)(caches->threads[i] + caches->bins[size_class]),
			                    sizeof(Bin) };
	return process_memory_gather(memory, pieces, caches->thread_count, bins);
}

static bool stacks_have(const JemallocCaches *caches, ProcessMemory *memory, const Bin *bins,
                        uint64_t address)
{
	struct iovec stacks[MAX_CACHING_THREADS];
	size_t count = 0, words = 0;

	for (size_t i = 0; i < caches->thread_count; i++) {
		stacks[count] = stack_of(&bins[i], caches->has_counts);
		words += stacks[count].iov_len / WORD;
		count += stacks[count].iov_len != 0;
	}
	g_autofree uint64_t *cached = g_new(uint64_t, words);

	if (count)
		process_memory_gather(memory, stacks, count, cached);
	for (size_t i = 0; i < words; i++)
		if (cached[i] == address)
			return true;
	return false;
}

bool jemalloc_caches_have(JemallocCaches *caches, const FoundAllocator *found,
                          ProcessMemory *memory, unsigned size_class, uint64_t address)
{
	Bin bins[MAX_CACHING_THREADS];

	if (!find_ring(caches, found, memory) || size_class >= caches->bin_count)
		return false;
	/* The read fails if a thread has ended, and its data are gone. */
	if (monotonic_ns() - caches->listed_ns > THREAD_LIST_LIFE_NS ||
	    !read_bins(caches, memory, size_class, bins)) {
		list_threads(caches, memory);
		read_bins(caches, memory, size_class, bins);
	}
	return stacks_have(caches, memory, bins, address);
}
