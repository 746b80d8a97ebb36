/*
 * The small objects that tcmalloc has cached: on a list of a thread's, or in a batch that waits to
 * be handed to one. All those of a size class are read at once, and serve for a moment.
 */
#pragma once

#include "agent/source/heap/allocators/variables.h"

enum { MAX_SIZE_CLASSES = 128, MAX_THREAD_ROOTS = 8, MAX_THREAD_CACHES = 256 };

typedef struct {
	GHashTable *links; /* from each object to its first word; NULL before it is read */
	bool is_whole;
	int64_t expires_ns;
} CachedClass;

/* It begins as zeros. */
typedef struct {
	Patience patience;
	uint64_t central_lists;
	uint64_t roots[MAX_THREAD_ROOTS]; /* variables that point to threads' caches */
	size_t root_count;
	uint32_t sizes[MAX_SIZE_CLASSES];
	size_t class_count;
	size_t link; /* the offset in a thread's cache of one of its two links, or 0 */

	uint64_t threads[MAX_THREAD_CACHES];
	size_t thread_count;
	int64_t threads_expire_ns;
	CachedClass classes[MAX_SIZE_CLASSES];
} TcmallocCaches;

void tcmalloc_caches_clear(TcmallocCaches *caches);

/* 0 if it cannot be found. */
uint64_t tcmalloc_class_size(TcmallocCaches *caches, const FoundAllocator *found,
                             ProcessMemory *memory, unsigned size_class);

/* For an object of a class that has a size. `link` is its first word. */
ObjectState tcmalloc_caches_look(TcmallocCaches *caches, ProcessMemory *memory, unsigned size_class,
                                 uint64_t address, uint64_t link);
