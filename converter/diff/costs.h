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
	double *wander;  /* the standard deviation, as a share of own cost */
	CostNode *nodes; /* by StackId, with AFTER's values */
	uint32_t node_count;
} DiffCosts;

DiffCosts *diff_costs_new(const Profile *profile, const GArray *wander,
                          const Difference *difference);
void diff_costs_free(DiffCosts *costs);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(DiffCosts, diff_costs_free)

/* A new array, by row: AFTER's costs, with each sample times its leaf's weight, up to 1. */
Cost *diff_costs_weighted(const DiffCosts *costs, const double *weights);
