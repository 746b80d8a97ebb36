/* What perf.data and perf script's text hand to the tally. */
#pragma once

#include "converter/profile/profile.h"

#define PERF_CLOCK_FACT "perf's own, so the dates in 1970 stand for the time since boot"

/* Later times are none: perf record --off-cpu makes them up, so that its sums come last. */
#define PERF_LATEST_NS (INT64_MAX / 2)

enum { PERF_MAX_EVENTS = 1024 };

typedef struct PerfTally PerfTally;

typedef struct {
	const char *name; /* NULL if the input does not say */
	bool counts_ns;
	int64_t interval_ns; /* the CPU time that a sample stands for, or 0 */
	bool lacks_periods;
	uint32_t rank; /* from 1, on perf record's command line; 0 if unknown */
} TallyEvent;

typedef struct {
	uint32_t event;
	ThreadId thread;
	StackId stack;
	int64_t time_ns; /* 0 if it has none */
	uint64_t period;
} TallySample;
