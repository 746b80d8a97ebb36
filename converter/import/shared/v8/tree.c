#include "converter/import/shared/v8/tree.h"

/* V8 keeps 255 frames at the leaf end, hides some of those, and does not say that it cut. */
enum { DEPTH_AT_LIMIT = 250, LEAST_CUT_DEPTH = 128 };

static void fill_tree(FrameTree *tree, const V8Profile *v8)
{
	for (guint i = 0; i < v8->nodes->len; i++) {
		V8Node node = g_array_index(v8->nodes, V8Node, i);
		uint32_t index = frame_tree_index(tree, node.id);

		*frame_tree_node(tree, index) =
			(TreeNode){ .frame = node.frame, .is_defined = true };
	}
	for (guint i = 0; i < v8->links->len; i++) {
		V8Link link = g_array_index(v8->links, V8Link, i);
		uint32_t child = frame_tree_find(tree, link.child);
		uint32_t parent = frame_tree_index(tree, link.parent);

		if (child)
			frame_tree_node(tree, child)->parent = parent;
	}
}

static V8Place *place_of(const V8Tree *tree, uint32_t id)
{
	return &tree->places[frame_tree_find(&tree->frames, id)];
}

static void fill_places(const V8Tree *tree)
{
	const V8Profile *v8 = tree->v8;

	for (guint i = 0; i < v8->nodes->len; i++) {
		V8Node node = g_array_index(v8->nodes, V8Node, i);

		*place_of(tree, node.id) = (V8Place){ .hits = v8->samples->len ? 0 : node.hits,
			                              .activity = node.activity };
	}
	for (guint i = 0; i < v8->samples->len; i++)
		place_of(tree, g_array_index(v8->samples, V8Sample, i).node)->hits++;
	for (guint i = 0; i < v8->line_ticks->len; i++) {
		V8LineTicks entry = g_array_index(v8->line_ticks, V8LineTicks, i);
		V8Place *place = place_of(tree, entry.node);

		tree->ticks_before[i + 1] = tree->ticks_before[i] + entry.ticks;
		if (!place->line_count)
			place->first_line = i;
		place->line_count += i == place->first_line + place->line_count;
	}
}

/* A true root has shallow stacks too. One that is only ever near the limit is where V8 stopped. */
static void mark_cut_stacks(const V8Tree *tree)
{
	for (uint32_t i = 1; i < tree->frames.nodes->len; i++) {
		const TreeNode *node = frame_tree_node(&tree->frames, i);
		V8Place *base = &tree->places[node->base];

		if (!tree->places[i].hits)
			continue;
		base->least_depth = MIN(base->least_depth ?: UINT32_MAX, node->depth);
		base->most_depth = MAX(base->most_depth, node->depth);
	}
	for (uint32_t i = 1; i < tree->frames.nodes->len; i++)
		frame_tree_node(&tree->frames, i)->is_cut |=
			tree->places[i].least_depth >= LEAST_CUT_DEPTH &&
			tree->places[i].most_depth >= DEPTH_AT_LIMIT;
}

/*
 * A file says how many of a node's samples each line has, but not which. Steps of a large prime
 * visit each tick once, and spread each line over the node's time.
 */
uint32_t v8_tree_deal_line(const V8Tree *tree, uint32_t index)
{
	V8Place *place = &tree->places[index];
	const uint64_t prime = 2654435761, *before = tree->ticks_before;
	uint32_t low = place->first_line, high = low + place->line_count;

	if (low == high)
		return 0;
	uint64_t tick = before[low] + place->lines_given++ * prime % (before[high] - before[low]);

	while (high - low > 1) {
		uint32_t middle = low + (high - low) / 2;

		*(before[middle] <= tick ? &low : &high) = middle;
	}
	return g_array_index(tree->v8->line_ticks, V8LineTicks, low).line;
}

StackId v8_tree_stack(const V8Tree *tree, uint32_t index, uint32_t line)
{
	Profile *profile = tree->profile;
	const TreeNode *node = frame_tree_node(&tree->frames, index);
	Frame frame = profile_frame(profile, node->frame);

	if (!line || !frame.file)
		return node->stack;
	frame.line = line;
	return profile_add_stack(profile, profile_stack(profile, node->stack).parent,
	                         profile_add_frame(profile, frame));
}

bool v8_tree_init(V8Tree *tree, const V8Profile *v8, Profile *profile, const Input *input,
                  GError **error)
{
	*tree = (V8Tree){ v8, .profile = profile };
	frame_tree_init(&tree->frames);
	fill_tree(&tree->frames, v8);
	if (!frame_tree_link(&tree->frames, input, error))
		return false;
	tree->places = g_new0(V8Place, tree->frames.nodes->len);
	tree->ticks_before = g_new0(uint64_t, v8->line_ticks->len + 1);
	fill_places(tree);
	mark_cut_stacks(tree);
	frame_tree_add_stacks(&tree->frames, profile);
	return true;
}

void v8_tree_clear(V8Tree *tree)
{
	frame_tree_clear(&tree->frames);
	g_free(tree->places);
	g_free(tree->ticks_before);
}
