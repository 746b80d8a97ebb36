/* Makes stacks of a file's call tree, whose nodes name their parents and come in any order. */
#pragma once

#include "converter/import/shared/input.h"
#include "converter/profile/profile.h"

enum {
	MAX_TREE_NODES = 10 * 1000 * 1000,
	MAX_TREE_DEPTH = 20 * 1000,
	MAX_TREE_SAMPLES = 50 * 1000 * 1000,
};

typedef struct {
	uint32_t parent; /* an index; 0 at a root */
	FrameId frame;   /* 0 for one that is not shown, such as V8's (root) */
	bool is_defined; /* and not only referred to */
	bool is_cut;     /* its callers are missing, so it hangs under [truncated] */

	uint32_t depth; /* in frames */
	uint32_t base;  /* the index of its outermost frame's node */
	StackId stack;
} TreeNode;

typedef struct {
	Interner ids;
	GArray *nodes; /* of TreeNode. Index 0 is no node */
	GArray *order; /* of uint32_t: the indexes, parents first */
} FrameTree;

void frame_tree_init(FrameTree *tree);
void frame_tree_clear(FrameTree *tree);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(FrameTree, frame_tree_clear)

/* The index of the node with the file's ID, which is made if need be. ID 0 gives 0. */
uint32_t frame_tree_index(FrameTree *tree, uint64_t id);

/* 0 unless such a node is defined. */
uint32_t frame_tree_find(const FrameTree *tree, uint64_t id);

/* Good until the next frame_tree_index(). */
static inline TreeNode *frame_tree_node(const FrameTree *tree, uint32_t index)
{
	return &g_array_index(tree->nodes, TreeNode, index);
}

/* Sets depths and bases. A node is cut if its parent is missing, or closes a cycle. */
bool frame_tree_link(FrameTree *tree, const Input *input, GError **error);

/* After that, sets the stacks. */
void frame_tree_add_stacks(FrameTree *tree, Profile *profile);
