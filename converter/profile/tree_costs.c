#include "converter/profile/tree_costs.h"

#include <glib.h>

typedef struct {
	int64_t total;
	uint32_t first_child;
	uint32_t next_sibling;
} Branch;

Cost *tree_costs(const CostNode *nodes, uint32_t node_count, uint32_t key_count)
{
	g_autofree Branch *branches = g_new0(Branch, node_count);
	g_autofree uint32_t *times_on_path = g_new0(uint32_t, key_count);
	Cost *costs = g_new0(Cost, key_count);

	for (uint32_t id = node_count - 1; id > 0; id--) {
		Branch *parent = &branches[nodes[id].parent];

		costs[nodes[id].key].self += nodes[id].value;
		branches[id].total += nodes[id].value;
		parent->total += branches[id].total;
		branches[id].next_sibling = parent->first_child;
		parent->first_child = id;
	}
	/* Depth first: only the outermost node of a key adds to its total. */
	for (uint32_t id = branches[0].first_child; id;) {
		if (times_on_path[nodes[id].key]++ == 0)
			costs[nodes[id].key].total += branches[id].total;
		uint32_t next = branches[id].first_child;
		for (; id && !next; id = nodes[id].parent) {
			times_on_path[nodes[id].key]--;
			next = branches[id].next_sibling;
		}
		id = next;
	}
	return costs;
}
