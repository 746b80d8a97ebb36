#include "converter/import/shared/frame_tree.h"

#include "common/base/error.h"
#include "common/base/units.h"

typedef enum { UNSEEN, ON_PATH, PLACED } Visit;

void frame_tree_init(FrameTree *tree)
{
	interner_init(&tree->ids, sizeof(uint64_t));
	tree->nodes = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(TreeNode)), 1);
	tree->order = g_array_new(FALSE, FALSE, sizeof(uint32_t));
}

void frame_tree_clear(FrameTree *tree)
{
	interner_clear(&tree->ids);
	g_array_unref(tree->nodes);
	g_array_unref(tree->order);
}

uint32_t frame_tree_index(FrameTree *tree, uint64_t id)
{
	uint32_t index = id ? interner_add(&tree->ids, &id, NULL) : 0;

	g_array_set_size(tree->nodes, tree->ids.count + 1);
	return index;
}

uint32_t frame_tree_find(const FrameTree *tree, uint64_t id)
{
	uint32_t index = interner_find(&tree->ids, &id);

	return frame_tree_node(tree, index)->is_defined ? index : 0;
}

static bool place(FrameTree *tree, uint32_t index, uint8_t *visits)
{
	TreeNode *node = frame_tree_node(tree, index);

	if (node->parent &&
	    (visits[node->parent] != PLACED || !frame_tree_node(tree, node->parent)->is_defined)) {
		node->parent = 0;
		node->is_cut = true;
	}
	const TreeNode *parent = frame_tree_node(tree, node->parent);

	node->depth = parent->depth + (node->frame != 0);
	node->base = parent->depth ? parent->base : index;
	visits[index] = PLACED;
	g_array_append_val(tree->order, index);
	return node->depth <= MAX_TREE_DEPTH;
}

bool frame_tree_link(FrameTree *tree, const Input *input, GError **error)
{
	g_autofree uint8_t *visits = g_new0(uint8_t, tree->nodes->len);
	g_autoptr(GArray) path = g_array_new(FALSE, FALSE, sizeof(uint32_t));

	for (uint32_t first = 1; first < tree->nodes->len; first++) {
		g_array_set_size(path, 0);
		for (uint32_t at = first; at && visits[at] == UNSEEN;
		     at = frame_tree_node(tree, at)->parent) {
			visits[at] = ON_PATH;
			g_array_append_val(path, at);
		}
		for (guint i = path->len; i-- > 0;)
			if (!place(tree, g_array_index(path, uint32_t, i), visits))
				return fail(error, ERROR_LIMIT,
				            "%s: a stack is deeper than the limit of %s frames; "
				            "record with a lower depth",
				            input->name, format_count(MAX_TREE_DEPTH).text);
	}
	return true;
}

void frame_tree_add_stacks(FrameTree *tree, Profile *profile)
{
	for (guint i = 0; i < tree->order->len; i++) {
		TreeNode *node = frame_tree_node(tree, g_array_index(tree->order, uint32_t, i));
		StackId stack = frame_tree_node(tree, node->parent)->stack;

		if (node->is_cut && !stack)
			stack = profile_add_stack(
				profile, 0,
				profile_add_synthetic_frame(profile, TRUNCATED_FRAME_NAME));
		node->stack = node->frame ? profile_add_stack(profile, stack, node->frame) : stack;
	}
}
