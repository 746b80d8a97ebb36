/* Self and total costs of whatever a tree's nodes stand for, such as functions or modules. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Node 0 is the root, and a parent comes before its children. */
typedef struct {
	uint32_t parent;
	uint32_t key;
	int64_t value; /* of the samples that end here */
} CostNode;

typedef struct {
	int64_t self;
	int64_t total; /* a sample counts once, however often the key is on its path */
} Cost;

/* A new array, by node: whether no node above it has its key. Only those add to a key's total. */
bool *tree_find_outermost(const CostNode *nodes, uint32_t node_count, uint32_t key_count);

/* A new array, by key. The values' sums must fit in 63 bits. */
Cost *tree_costs(const CostNode *nodes, uint32_t node_count, uint32_t key_count);
