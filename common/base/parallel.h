/* Runs independent jobs on several threads. */
#pragma once

#include <stddef.h>

typedef void (*ParallelJob)(size_t index, void *context);

/*
 * Calls `job` for each index below `count`, starting them in order, and returns when all are done.
 * The caller's thread is one of at most `max_threads`.
 */
void parallel_for(size_t count, unsigned max_threads, ParallelJob job, void *context);
