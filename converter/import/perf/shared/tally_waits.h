/* Waits: between a task's switch records, or as perf record --off-cpu measured them. */
#pragma once

#include "converter/import/perf/shared/tally_input.h"

typedef enum { TASK_STARTS, TASK_RUNS, TASK_BLOCKS, TASK_IS_PREEMPTED, TASK_EXITS } TaskChange;

/* These come in time order. */
void perf_tally_change(PerfTally *tally, ThreadId thread, TaskChange change, int64_t time_ns);

/* Any sample shows that its task runs, and some show where it is about to wait. */
void tally_note_running(PerfTally *tally, const TallySample *sample);

/* Gives the time that the selection keeps of it. */
int64_t tally_add_off_cpu(PerfTally *tally, const TallySample *sample);
void tally_end_waits(PerfTally *tally);
