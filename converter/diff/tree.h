/* The stacks of both sides as one tree of functions, over which their costs are added up. */
#pragma once

#include "converter/profile/profile.h"

typedef enum { BEFORE, AFTER, SIDE_COUNT } Side;
typedef enum { PART_SELF, PART_TOTAL, PART_COUNT } Part;

typedef struct {
	double of[SIDE_COUNT];
} Pair;

typedef struct {
	Pair parts[PART_COUNT];
} RowCost;

/* A row is what `top` lists as one function. Rows and nodes count from 1, callers first. */
typedef struct {
	uint32_t parent;
	uint32_t row;
} DiffNode;

typedef struct {
	Interner nodes;
	uint32_t node_count;   /* with node 0, the root, which has the samples with no stack */
	uint32_t row_count;    /* with row 0, which is the root's */
	uint32_t *stack_nodes; /* by StackId */
	bool *is_outermost;    /* by node: no caller has the same row */
	FunctionId *functions; /* by row */
	bool *is_kernel;       /* by row */
	uint32_t truncated_row;
} DiffTree;

DiffTree *diff_tree_new(const Profile *profile);
void diff_tree_free(DiffTree *tree);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(DiffTree, diff_tree_free)

/* `own` is by node. These give new arrays: by node with all that is below it, and by row. */
Pair *diff_tree_add_up(const DiffTree *tree, const Pair *own);
RowCost *diff_tree_costs(const DiffTree *tree, const Pair *own);

/* A new array, by node: whether what ends there counts towards that part of the row. */
bool *diff_tree_select(const DiffTree *tree, uint32_t row, Part part);

static inline DiffNode diff_tree_node(const DiffTree *tree, uint32_t id)
{
	return *(const DiffNode *)interner_key(&tree->nodes, id);
}

static inline void pair_add(Pair *sum, Pair more)
{
	sum->of[BEFORE] += more.of[BEFORE];
	sum->of[AFTER] += more.of[AFTER];
}

/* Never below 0, whatever the rounding. */
static inline Pair pair_without(Pair whole, Pair part)
{
	return (Pair){ { MAX(whole.of[BEFORE] - part.of[BEFORE], 0),
		         MAX(whole.of[AFTER] - part.of[AFTER], 0) } };
}

static inline double pair_sum(Pair pair)
{
	return pair.of[BEFORE] + pair.of[AFTER];
}

static inline double pair_product(Pair pair)
{
	return pair.of[BEFORE] * pair.of[AFTER];
}

static inline double pair_rise(Pair pair)
{
	return pair.of[AFTER] - pair.of[BEFORE];
}
