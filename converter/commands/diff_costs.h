/* Each function's costs on both sides of a difference, as recorded. */
#pragma once

#include "converter/profile/difference.h"
#include "converter/profile/tree_costs.h"

/* Rows count from 1, callers before their callees. Row 0 has the samples with no stack. */
typedef struct {
	uint32_t row_count;
	FunctionId *functions;
	Cost *before;
	Cost *after;
	CostNode *nodes; /* by StackId, with AFTER's values */
	uint32_t node_count;
} DiffCosts;

DiffCosts *diff_costs_new(const Profile *profile, const Difference *difference);
void diff_costs_free(DiffCosts *costs);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(DiffCosts, diff_costs_free)

/* A new array, by row: AFTER's costs, of only the samples that end in a chosen row. */
Cost *diff_costs_of_leaves(const DiffCosts *costs, const bool *is_chosen);
