/* A profile's functions, or the callers of one, in the order of their costs. */
#pragma once

#include "converter/export/shared/call_tree.h"
#include "converter/profile/tree_costs.h"
#include "converter/profile/values.h"

/* A function is one row, whether it was called or inlined. Texts belong to the tree's Names. */
typedef struct {
	const char *group;
	const char *module; /* or a runtime function's file */
	const char *name;
	const char *file;
	uint64_t line;
} RowKey;

typedef struct {
	RowKey key;
	Cost cost;
} Row;

typedef struct {
	const Profile *profile;
	MetricId metric;
	uint64_t whole; /* what shares are of */
	bool is_grouped;

	Names *names;
	CallTree *tree;
	Interner keys;   /* of RowKey */
	CostNode *nodes; /* by CallNodeId */
} Ranking;

/* Cuts the profile's waits back to the functions that waited. It must outlive the result. */
Ranking *ranking_new(Profile *profile, ExportOptions export);
void ranking_free(Ranking *ranking);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Ranking, ranking_free)

void ranking_set_metric(Ranking *ranking, MetricId metric);

/* New arrays of Row, the costliest first. */
GArray *ranking_list_functions(const Ranking *ranking, bool by_total);

/*
 * `path` is a function, its caller, and so on, perhaps from another ranking. A row has the cost of
 * that first function when the row's function called the last. Direct recursion is passed over.
 */
GArray *ranking_list_callers(const Ranking *ranking, const RowKey *path, guint length,
                             bool by_total);

/* The part of `whole` that has truncated stacks. */
uint64_t ranking_truncated(const Ranking *ranking);

bool row_key_equal(const RowKey *a, const RowKey *b);

/* False for the row that stands for the lack of a caller. */
bool row_is_callable(const Row *row);
