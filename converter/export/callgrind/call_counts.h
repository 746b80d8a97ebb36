/* Puts counted calls on a call graph's edges. */
#pragma once

#include "converter/export/callgrind/call_graph.h"

/*
 * A new array by entry: how often each edge was taken, and how often each function was called. A
 * sample counts for the last two functions of its stack, and for f, never f'2. All calls from one
 * function to another come to share one entry, so call this before call_graph_costs().
 */
int64_t *call_counts_add(CallGraph *graph, MetricId calls);
