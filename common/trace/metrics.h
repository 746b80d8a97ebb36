/*
 * What the first three sources of samples declare. A segment that declares nothing means all of
 * these. Another source keeps its declarations to itself, and takes a new SampleKind.
 */
#pragma once

#include "common/trace/records.h"

extern const TraceMetric CLOCK_METRICS[2];
extern const TraceMetric WAIT_METRICS[3];
enum { IMPLIED_WAIT_METRICS = 2 }; /* all but the wakers */
extern const TraceMetric CALL_METRICS[1];
