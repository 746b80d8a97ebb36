/* A call tree laid out as a flame graph, whatever draws it. */
#pragma once

#include "converter/export/shared/call_tree.h"

#define FLAME_ROOT_NAME "all"

typedef struct {
	CallNodeId node;
	uint32_t depth;
	int64_t start; /* the total of all that is to its left */
	int64_t total;
	int64_t waiting; /* the part of the total that was spent off the CPU */
} FlameBox;

/* The metric that holds the waiting part of `shown`, or NO_METRIC. */
MetricId flame_waiting_metric(const Profile *profile, MetricId shown);

/*
 * An array of FlameBox: the root, then each box before its children, siblings by name with what was
 * pruned last. Nodes with a total of 0 have none.
 */
GArray *flame_lay_out(const CallTree *tree, MetricId metric);

/* The kind as the style sheets know it: "native", "kernel"... */
const char *flame_kind_name(SiteKind kind);

/* From 0 to 2, and the same for one name in every graph. It tells neighbours apart. */
unsigned flame_shade(const CallSite *site);
