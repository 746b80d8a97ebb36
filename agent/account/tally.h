/* Writes CPU samples, losses and advice into the trace, and keeps their sums for the last line. */
#pragma once

#include "agent/account/summary.h"
#include "common/trace/writer.h"

typedef struct {
	TraceWriter *writer;
	Summary summary;
} Tally;

void tally_add_sample(Tally *tally, const SampleToWrite *sample);
void tally_warn_of_budget(Tally *tally);
void tally_add_loss(Tally *tally, const TraceLoss *loss);

/* Says each text once, in the trace and as a warning. `tally` is a Tally. */
void tally_advise(void *tally, const char *text);
