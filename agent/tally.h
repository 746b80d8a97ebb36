/* Writes CPU samples, losses and advice into the trace, and keeps their sums for the last line. */
#pragma once

#include "agent/source/clock/demand.h"
#include "agent/summary.h"
#include "common/trace/writer.h"

typedef struct {
	TraceWriter *writer;
	Summary summary;
	DemandWatch demand;
	TraceLoss unplaced; /* the samples of processes whose mappings are unknown */
} Tally;

void tally_add_sample(Tally *tally, SampleToWrite *sample);
void tally_warn_of_budget(Tally *tally);
void tally_add_loss(Tally *tally, const TraceLoss *loss);
void tally_add_unplaced(Tally *tally, int64_t time_ns);
void tally_end_block(Tally *tally);

/* Says each text once, in the trace and as a warning. `tally` is a Tally. */
void tally_advise(void *tally, const char *text);
