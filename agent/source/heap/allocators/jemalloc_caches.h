/*
 * The objects that jemalloc's threads have cached. From 5.2 the threads' data are in a ring, and
 * each has a bin for each size class, with a stack of addresses.
 */
#pragma once

#include "agent/source/heap/allocators/variables.h"

enum { MAX_CACHED_CLASSES = 96, MAX_CACHING_THREADS = 256 };

/* It begins as zeros. */
typedef struct {
	Patience patience;
	uint64_t ring; /* the variable that points to a thread's data */
	uint16_t link; /* these are offsets in that */
	uint16_t bins[MAX_CACHED_CLASSES];
	size_t bin_count;
	bool has_counts; /* as in 5.2; later a bin has the low bits of its stack's ends */

	uint64_t threads[MAX_CACHING_THREADS];
	size_t thread_count;
	int64_t listed_ns;
} JemallocCaches;

/* False also if the caches cannot be found. */
bool jemalloc_caches_have(JemallocCaches *caches, const FoundAllocator *found,
                          ProcessMemory *memory, unsigned size_class, uint64_t address);
