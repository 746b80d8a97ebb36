/* Adds what perf saw to the profile, the same way for perf.data and for perf script's text. */
#pragma once

#include "converter/profile/profile.h"

#define PERF_CLOCK_FACT "perf's own, so the dates in 1970 stand for the time since boot"

/* Later times are none: perf record --off-cpu makes them up, so that its sums come last. */
#define PERF_LATEST_NS (INT64_MAX / 2)

enum { PERF_MAX_EVENTS = 1024 };

typedef struct PerfTally PerfTally;

/* `name` is the input's, and must outlive the result. */
PerfTally *perf_tally_new(Profile *profile, const char *name);
void perf_tally_free(PerfTally *tally);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PerfTally, perf_tally_free)

typedef struct {
	const char *name; /* NULL if the input does not say */
	bool counts_ns;
	int64_t interval_ns; /* the CPU time that a sample stands for, or 0 */
	bool lacks_periods;
	uint32_t rank; /* from 1, on perf record's command line; 0 if unknown */
} TallyEvent;

/* Gives a number from 1, or 0 past PERF_MAX_EVENTS. Events with one name share a metric. */
uint32_t perf_tally_add_event(PerfTally *tally, const TallyEvent *added);

typedef struct {
	uint32_t event;
	ThreadId thread;
	StackId stack;
	int64_t time_ns; /* 0 if it has none */
	uint64_t period;
} TallySample;

/* `end` is NULL if the input does not say how the stack ends. */
void perf_tally_sample(PerfTally *tally, const TallySample *sample, const Truncation *end);

typedef enum { TASK_STARTS, TASK_RUNS, TASK_BLOCKS, TASK_IS_PREEMPTED, TASK_EXITS } TaskChange;

/* These come in time order. */
void perf_tally_change(PerfTally *tally, ThreadId thread, TaskChange change, int64_t time_ns);
void perf_tally_loss(PerfTally *tally, uint64_t count, int64_t time_ns);

/* Ends the waits that are open, and gives the number of samples, selected or not. */
uint64_t perf_tally_finish(PerfTally *tally);
