/* A call graph that is small enough to draw. A sample counts once in each node and in each edge. */
#pragma once

#include "converter/export/shared/waits.h"

typedef struct {
	CallSite site;
	int64_t self;
	int64_t total;
	int64_t waits[STATE_COUNT]; /* parts of the total */
} DotNode;

typedef struct {
	uint32_t from; /* indexes of nodes */
	uint32_t to;
	int64_t cost;
	bool skips; /* some of the calls go through functions that were pruned */
} DotEdge;

typedef struct {
	GArray *nodes;
	GArray *edges; /* heaviest first */
	int64_t total;
	uint32_t pruned_nodes;
	uint32_t pruned_edges;
	int64_t pruned_cost; /* the own cost of the pruned nodes */
} DotGraph;

DotGraph dot_graph_of(const CallTree *tree, MetricId metric);
void dot_graph_clear(DotGraph *graph);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(DotGraph, dot_graph_clear)
