/* Cuts a call tree down to what an output has room for, and keeps every total exact. */
#pragma once

#include "converter/export/shared/call_tree.h"

#define PRUNED_NAME "[pruned]"

typedef struct {
	size_t budget;      /* in bytes */
	size_t marker_cost; /* of one SITE_PRUNED node */
	int64_t min_total;  /* smaller nodes go even if there is room */
	uint32_t max_depth; /* 0 for no limit */

	/* The bytes that a node adds, at least 8. Asked once for each, largest total first. */
	size_t (*cost)(CallNodeId node, void *context);
	void *context;
} PruningRules;

/* Breaks ties as if by chance, yet the same way each time. Ids alone would favour early stacks. */
uint32_t pruning_lot(uint32_t id);

/*
 * A tree of the nodes with the largest `totals`, none of which may be negative. The samples of the
 * others end in a SITE_PRUNED child of their nearest caller that is left.
 */
CallTree *call_tree_prune(const CallTree *tree, const int64_t *totals, const PruningRules *rules);
