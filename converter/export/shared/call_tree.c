#include "converter/export/shared/call_tree.h"

#include "converter/profile/wait_state.h"

/* Where a stack was last placed, which spares walking it again for the same group. */
typedef struct {
	CallNodeId group;
	CallNodeId node;
} Placement;

typedef struct {
	CallTree *tree;
	const ExportOptions *options;
	CallSiteId *frame_sites; /* by FrameId; 0 until needed */
	Placement *placements;   /* by StackId */
	GArray *unplaced;        /* of StackId */
	Interner owners;         /* of Sample, without its stack */
	GArray *owner_groups;    /* of CallNodeId, by owner */
} Builder;

CallTree *call_tree_new_empty(const Profile *profile, Names *names)
{
	CallTree *tree = g_new(CallTree, 1);

	*tree = (CallTree){
		.profile = profile,
		.names = names,
		.sample_nodes = g_new0(CallNodeId, profile->samples.count + 1),
	};
	interner_init(&tree->sites, sizeof(CallSite));
	interner_init(&tree->nodes, sizeof(CallNode));
	return tree;
}

void call_tree_free(CallTree *tree)
{
	if (!tree)
		return;
	interner_clear(&tree->sites);
	interner_clear(&tree->nodes);
	g_free(tree->sample_nodes);
	g_free(tree);
}

CallSite call_tree_make_site(const CallTree *tree, const char *name, SiteKind kind)
{
	const char *text = names_add(tree->names, name), *none = names_add(tree->names, "");

	return (CallSite){ { text, text }, none, none, none, .kind = kind };
}

CallNodeId call_tree_add(CallTree *tree, CallNodeId parent, const CallSite *site)
{
	CallNode node = { parent, interner_add(&tree->sites, site, NULL) };

	return interner_add(&tree->nodes, &node, NULL);
}

static SiteKind kind_of(Frame frame, const char *name)
{
	switch (frame.kind) {
	case FRAME_KERNEL:
		return SITE_KERNEL;
	case FRAME_JIT:
		return SITE_JIT;
	case FRAME_INTERPRETED:
		return SITE_INTERPRETED;
	case FRAME_SYNTHETIC:
		return g_str_equal(name, TRUNCATED_FRAME_NAME) ? SITE_TRUNCATED : SITE_GROUP;
	default:
		if (frame.flags & FRAME_SPAN)
			return SITE_SPAN;
		return frame.flags & FRAME_INLINED ? SITE_INLINED : SITE_NATIVE;
	}
}

CallSite call_tree_describe_frame(const CallTree *tree, Frame frame, bool lines)
{
	const Profile *profile = tree->profile;
	Function function = profile_function(profile, frame.function);
	StringId own_file = tree->names->files[frame.function];
	StringId line_file = lines ? names_file_of(tree->names, profile, frame) : own_file;
	CallSite site = {
		.name = tree->names->functions[frame.function],
		.module = names_add(tree->names, profile_module_name(profile, function.module)),
		.function_file = names_add(tree->names, profile_string(profile, own_file)),
		.file = names_add(tree->names, profile_string(profile, line_file)),
		.start_line = function.start_line,
		.line = lines ? frame.line : 0,
	};

	site.kind = kind_of(frame, site.name.plain);
	return site;
}

CallNodeId call_tree_add_stack(CallTree *tree, CallNodeId node, StackId stack, bool lines)
{
	g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(FrameId));

	profile_list_frames(tree->profile, stack, frames);
	for (guint i = 0; i < frames->len; i++) {
		CallSite site = call_tree_describe_frame(
			tree, profile_frame(tree->profile, g_array_index(frames, FrameId, i)),
			lines);

		node = call_tree_add(tree, node, &site);
	}
	return node;
}

static CallNodeId add_frame(Builder *builder, CallNodeId parent, FrameId frame)
{
	CallTree *tree = builder->tree;

	if (!builder->frame_sites[frame]) {
		CallSite site = call_tree_describe_frame(tree, profile_frame(tree->profile, frame),
		                                         builder->options->lines);

		builder->frame_sites[frame] = interner_add(&tree->sites, &site, NULL);
	}
	return interner_add(&tree->nodes, &(CallNode){ parent, builder->frame_sites[frame] }, NULL);
}

static CallNodeId add_group(Builder *builder, Sample sample)
{
	CallTree *tree = builder->tree;
	bool added;

	sample.stack = sample.waker = 0;
	uint32_t owner = interner_add(&builder->owners, &sample, &added);
	if (added) {
		Grouping grouping = builder->options->grouping;
		CallNodeId node = 0;

		if (grouping.kind == GROUP_DEFAULT)
			grouping.kind = GROUP_PROCESS_NAME;
		g_autofree char *name = grouping_name(tree->profile, grouping, sample);
		if (name) {
			CallSite site = call_tree_make_site(tree, name, SITE_GROUP);

			site.is_group = true;
			node = call_tree_add(tree, 0, &site);
		}
		g_array_append_val(builder->owner_groups, node);
	}
	return g_array_index(builder->owner_groups, CallNodeId, owner - 1);
}

static bool is_placed(const Builder *builder, CallNodeId group, StackId stack)
{
	return builder->placements[stack].node && builder->placements[stack].group == group;
}

static CallNodeId add_stack(Builder *builder, CallNodeId group, StackId stack)
{
	const Profile *profile = builder->tree->profile;

	g_array_set_size(builder->unplaced, 0);
	for (; stack && !is_placed(builder, group, stack);
	     stack = profile_stack(profile, stack).parent)
		g_array_append_val(builder->unplaced, stack);

	CallNodeId node = stack ? builder->placements[stack].node : group;
	for (guint i = builder->unplaced->len; i-- > 0;) {
		stack = g_array_index(builder->unplaced, StackId, i);
		node = add_frame(builder, node, profile_stack(profile, stack).frame);
		builder->placements[stack] = (Placement){ group, node };
	}
	return node;
}

static CallNodeId add_inverted_stack(Builder *builder, CallNodeId node, StackId stack)
{
	const Profile *profile = builder->tree->profile;

	for (; stack; stack = profile_stack(profile, stack).parent)
		node = add_frame(builder, node, profile_stack(profile, stack).frame);
	return node;
}

CallTree *call_tree_new(const Profile *profile, Names *names, const ExportOptions *options)
{
	CallTree *tree = call_tree_new_empty(profile, names);
	g_autofree CallSiteId *frame_sites = g_new0(CallSiteId, profile->frames.count + 1);
	g_autofree Placement *placements = g_new0(Placement, profile->stacks.count + 1);
	g_autoptr(GArray) unplaced = g_array_new(FALSE, FALSE, sizeof(StackId));
	g_autoptr(GArray) owner_groups = g_array_new(FALSE, FALSE, sizeof(CallNodeId));
	Builder builder = { tree,       options,  frame_sites,
		            placements, unplaced, .owner_groups = owner_groups };

	interner_init(&builder.owners, sizeof(Sample));
	for (SampleId id = 1; id <= profile->samples.count; id++) {
		Sample sample = profile_sample(profile, id);
		CallNodeId group = add_group(&builder, sample);

		tree->sample_nodes[id] = options->inverted
		                                 ? add_inverted_stack(&builder, group, sample.stack)
		                                 : add_stack(&builder, group, sample.stack);
	}
	interner_clear(&builder.owners);
	return tree;
}

int64_t *call_tree_own_values(const CallTree *tree, MetricId metric)
{
	int64_t *values = g_new0(int64_t, tree->nodes.count + 1);

	for (SampleId sample = 1; sample <= tree->profile->samples.count; sample++)
		values[tree->sample_nodes[sample]] += profile_value(tree->profile, sample, metric);
	return values;
}

void call_tree_add_up(const CallTree *tree, int64_t *values)
{
	for (CallNodeId node = tree->nodes.count; node > 0; node--)
		values[call_tree_node(tree, node).parent] += values[node];
}

int64_t *call_tree_totals(const CallTree *tree, MetricId metric)
{
	int64_t *totals = call_tree_own_values(tree, metric);

	call_tree_add_up(tree, totals);
	return totals;
}

CallChildren call_tree_children(const CallTree *tree)
{
	CallChildren children = {
		.first = g_new0(CallNodeId, tree->nodes.count + 1),
		.next = g_new0(CallNodeId, tree->nodes.count + 1),
	};

	for (CallNodeId node = tree->nodes.count; node > 0; node--) {
		CallNodeId parent = call_tree_node(tree, node).parent;

		children.next[node] = children.first[parent];
		children.first[parent] = node;
	}
	return children;
}

void call_children_clear(CallChildren *children)
{
	g_free(children->first);
	g_free(children->next);
}

bool call_site_marks_waker(const CallSite *site)
{
	return site->kind == SITE_GROUP && !site->is_group &&
	       g_str_has_prefix(site->name.plain, WAKER_FRAME_PREFIX);
}

char *call_site_label(const CallSite *site, const char *name)
{
	if (!site->line)
		return g_strdup(name);
	return g_strdup_printf("%s (%s:%u)", name, names_base(site->file), site->line);
}
