/* A call tree laid out as a flame graph, whatever draws it. */
#pragma once

#include "converter/export/shared/waits.h"

#define FLAME_ROOT_NAME "all"

typedef struct {
	CallNodeId node;
	uint32_t depth;
	int64_t start; /* the total of all that is to its left */
	int64_t total;
	int64_t waiting;            /* the part of the total that was spent off the CPU */
	int64_t waits[STATE_COUNT]; /* and its parts */
} FlameBox;

/*
 * An array of FlameBox: the root, then each box before its children, siblings by name with what was
 * pruned last. Nodes with a total of 0 have none. A waker's frames were at work, and have no waits.
 */
GArray *flame_lay_out(const CallTree *tree, MetricId metric, bool is_inverted);

/* The kind as the style sheets know it: "native", "kernel"... */
const char *flame_kind_name(SiteKind kind);

/* From 0 to 2, and the same for one name in every graph. It tells neighbours apart. */
unsigned flame_shade(const CallSite *site);
