/* Plays the kernel's records, in time order, into the profile. */
#pragma once

#include "converter/import/perf/data/header.h"
#include "converter/import/perf/shared/tally.h"
#include "converter/symbols/places.h"

typedef struct PerfReplay PerfReplay;

/* The arguments must outlive the result. JIT files are looked for beside `input_path` too. */
PerfReplay *perf_replay_new(Profile *profile, PerfTally *tally, const PerfHeader *header,
                            const Places *places, const char *input_path);

/* A RecordVisitor. */
void perf_replay_record(void *context, const PerfRecord *record);

/* Adds what was held back, and frees it. */
void perf_replay_finish(PerfReplay *replay);
