/* Takes the sample records of a perf.data file to the tally, each with its stack and its weight. */
#pragma once

#include "converter/import/perf/data/stacks.h"
#include "converter/import/perf/shared/tally.h"

/* Set the first four, then call perf_samples_init(). */
typedef struct {
	PerfTally *tally;
	const PerfHeader *header;
	PerfTasks *tasks;
	PerfStacks stacks;

	GHashTable *deferred; /* by tid, arrays of the PerfRecords that wait for their user stack */
	size_t deferred_bytes;
	guint announced_events;
	bool has_off_cpu;
} PerfSamples;

void perf_samples_init(PerfSamples *samples);

/* Tells the tally of the events: as late as possible, since a pipe names them in records. */
void perf_samples_announce_events(PerfSamples *samples);

void perf_samples_add(PerfSamples *samples, const PerfRecord *record, PerfSample *sample);

/*
 * Adds the thread's samples that wait for a deferred callchain. `body` is that record's, or empty.
 */
void perf_samples_complete(PerfSamples *samples, uint32_t thread, Cursor body);

/* Adds those that still wait, and clears it. */
void perf_samples_finish(PerfSamples *samples);
