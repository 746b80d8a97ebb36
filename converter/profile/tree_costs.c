#include "converter/profile/tree_costs.h"

#include <glib.h>

bool *tree_find_outermost(const CostNode *nodes, uint32_t node_count, uint32_t key_count)
{
	g_autofree uint32_t *first_child = g_new0(uint32_t, node_count);
	g_autofree uint32_t *next_sibling = g_new0(uint32_t, node_count);
	g_autofree uint32_t *times_on_path = g_new0(uint32_t, key_count);
	bool *is_outermost = g_new0(bool, node_count);

	for (uint32_t id = 1; id < node_count; id++) {
		next_sibling[id] = first_child[nodes[id].parent];
		first_child[nodes[id].parent] = id;
	}
	for (uint32_t id = first_child[0]; id;) {
		uint32_t next = first_child[id];

		is_outermost[id] = times_on_path[nodes[id].key]++ == 0;
		for (; id && !next; id = nodes[id].parent) {
			times_on_path[nodes[id].key]--;
			next = next_sibling[id];
		}
		id = next;
	}
	return is_outermost;
}

Cost *tree_costs(const CostNode *nodes, uint32_t node_count, uint32_t key_count)
{
	g_autofree bool *is_outermost = tree_find_outermost(nodes, node_count, key_count);
	g_autofree int64_t *totals = g_new0(int64_t, node_count);
	Cost *costs = g_new0(Cost, key_count);

	for (uint32_t id = node_count - 1; id > 0; id--) {
		totals[id] += nodes[id].value;
		totals[nodes[id].parent] += totals[id];
		costs[nodes[id].key].self += nodes[id].value;
		if (is_outermost[id])
			costs[nodes[id].key].total += totals[id];
	}
	return costs;
}
