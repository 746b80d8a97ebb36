#include "converter/diff/tree.h"

#include "converter/profile/tree_costs.h"
#include "converter/wording/names.h"

static void add_stacks(DiffTree *tree, const Profile *profile)
{
	g_autoptr(Names) names = names_new(profile);
	g_autofree uint32_t *rows = g_new0(uint32_t, profile->functions.count + 1);
	g_auto(Interner) keys;

	interner_init(&keys, 2 * sizeof(char *));
	for (StackId id = 1; id <= profile->stacks.count; id++) {
		StackNode stack = profile_stack(profile, id);
		FunctionId function = profile_frame(profile, stack.frame).function;
		const char *name = names->functions[function].distinct;

		if (!name)
			continue; /* no sample has it */
		if (!rows[function]) {
			const char *module = profile_module_name(
				profile, profile_function(profile, function).module);
			const char *key[] = { name, names_add(names, module) };

			rows[function] = interner_add(&keys, key, NULL);
			tree->functions[rows[function]] = function;
			tree->is_kernel[rows[function]] =
				profile_frame(profile, stack.frame).kind == FRAME_KERNEL;
			if (g_str_equal(name, TRUNCATED_FRAME_NAME))
				tree->truncated_row = rows[function];
		}
		DiffNode node = { tree->stack_nodes[stack.parent], rows[function] };
		tree->stack_nodes[id] = interner_add(&tree->nodes, &node, NULL);
	}
	tree->row_count = keys.count + 1;
	tree->node_count = tree->nodes.count + 1;
}

static void find_outermost(DiffTree *tree)
{
	g_autofree CostNode *nodes = g_new0(CostNode, tree->node_count);

	for (uint32_t id = 1; id < tree->node_count; id++)
		nodes[id] = (CostNode){ diff_tree_node(tree, id).parent,
			                .key = diff_tree_node(tree, id).row };
	tree->is_outermost = tree_find_outermost(nodes, tree->node_count, tree->row_count);
}

DiffTree *diff_tree_new(const Profile *profile)
{
	DiffTree *tree = g_new0(DiffTree, 1);

	interner_init(&tree->nodes, sizeof(DiffNode));
	tree->stack_nodes = g_new0(uint32_t, profile->stacks.count + 1);
	tree->functions = g_new0(FunctionId, profile->functions.count + 1);
	tree->is_kernel = g_new0(bool, profile->functions.count + 1);
	add_stacks(tree, profile);
	find_outermost(tree);
	return tree;
}

void diff_tree_free(DiffTree *tree)
{
	if (!tree)
		return;
	interner_clear(&tree->nodes);
	g_free(tree->stack_nodes);
	g_free(tree->is_outermost);
	g_free(tree->functions);
	g_free(tree->is_kernel);
	g_free(tree);
}

Pair *diff_tree_add_up(const DiffTree *tree, const Pair *own)
{
	Pair *totals = g_memdup2(own, tree->node_count * sizeof *own);

	for (uint32_t id = tree->node_count - 1; id > 0; id--)
		pair_add(&totals[diff_tree_node(tree, id).parent], totals[id]);
	return totals;
}

RowCost *diff_tree_costs(const DiffTree *tree, const Pair *own)
{
	g_autofree Pair *totals = diff_tree_add_up(tree, own);
	RowCost *costs = g_new0(RowCost, tree->row_count);

	costs[0] = (RowCost){ { own[0], totals[0] } };
	for (uint32_t id = 1; id < tree->node_count; id++) {
		RowCost *cost = &costs[diff_tree_node(tree, id).row];

		pair_add(&cost->parts[PART_SELF], own[id]);
		if (tree->is_outermost[id])
			pair_add(&cost->parts[PART_TOTAL], totals[id]);
	}
	return costs;
}

bool *diff_tree_select(const DiffTree *tree, uint32_t row, Part part)
{
	bool *selected = g_new0(bool, tree->node_count);

	for (uint32_t id = 1; id < tree->node_count; id++) {
		DiffNode node = diff_tree_node(tree, id);

		selected[id] = node.row == row || (part == PART_TOTAL && selected[node.parent]);
	}
	return selected;
}
