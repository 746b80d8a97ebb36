/*
 * Tells whether the targets use all the CPU that they can get, which their samples cannot show if
 * they must share it. It watches one thread at a time, and samples pick it, so busy ones count
 * most.
 */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "common/trace/format.h"

/* Start from all zeros. */
typedef struct {
	pid_t tid;
	int64_t since_ns;
	int64_t runnable_ns; /* the thread's, by then; -1 if it could not be read */
} DemandWatch;

/* Call it for each CPU sample. About once a second it has an answer, which is for that thread. */
Demand demand_watch_take(DemandWatch *watch, pid_t tid, int64_t time_ns);
