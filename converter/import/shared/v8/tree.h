/* The stacks and lines of a V8 profile's nodes. */
#pragma once

#include "converter/import/shared/frame_tree.h"
#include "converter/import/shared/v8/profile.h"

/* Goes with the TreeNode of the same index. */
typedef struct {
	uint64_t hits;
	uint32_t first_line, line_count; /* in the profile's line_ticks */
	uint32_t lines_given;
	uint32_t least_depth, most_depth; /* of the samples that have this base */
	V8Activity activity;
} V8Place;

typedef struct {
	const V8Profile *v8;
	Profile *profile;
	FrameTree frames;
	V8Place *places;
	uint64_t *ticks_before; /* goes with line_ticks, and has one more */
} V8Tree;

/* Clear it even if this fails. */
bool v8_tree_init(V8Tree *tree, const V8Profile *v8, Profile *profile, const Input *input,
                  GError **error);
void v8_tree_clear(V8Tree *tree);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(V8Tree, v8_tree_clear)

/* A line for the node's next sample, or 0. */
uint32_t v8_tree_deal_line(const V8Tree *tree, uint32_t index);

/* `line`, of the leaf, may be 0. */
StackId v8_tree_stack(const V8Tree *tree, uint32_t index, uint32_t line);
