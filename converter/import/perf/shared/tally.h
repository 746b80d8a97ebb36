/* Adds what perf saw to the profile, the same way for perf.data and for perf script's text. */
#pragma once

#include "converter/import/perf/shared/tally_waits.h"

/* `name` is the input's, and must outlive the result. */
PerfTally *perf_tally_new(Profile *profile, const char *name);
void perf_tally_free(PerfTally *tally);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PerfTally, perf_tally_free)

/* Gives a number from 1, or 0 past PERF_MAX_EVENTS. Events with one name share a metric. */
uint32_t perf_tally_add_event(PerfTally *tally, const TallyEvent *added);

/* `end` is NULL if the input does not say how the stack ends. */
void perf_tally_sample(PerfTally *tally, const TallySample *sample, const Truncation *end);

/* In time order with the samples and the changes. */
void perf_tally_loss(PerfTally *tally, uint64_t count, int64_t time_ns);

/* Ends the waits that are open, and gives the number of samples, selected or not. */
uint64_t perf_tally_finish(PerfTally *tally);
