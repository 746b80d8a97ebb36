#include "converter/commands/stacks/groups.h"

#include <string.h>

#include "common/trace/moment.h"
#include "common/trace/records.h"
#include "converter/profile/assessment.h"
#include "converter/profile/end_tally.h"
#include "converter/profile/fleet.h"

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* Equal texts are one pointer, so keys compare as bytes. */
typedef struct {
	const char *state;
	const char *remark;
	const char *truncation;
	uint32_t shape; /* the innermost of its shown frames, in a tree of them */
	uint32_t are_tasks;
} GroupKey;

typedef struct {
	ShownFrame frame;
	uint64_t parent;
} ShapeNode;

typedef struct {
	Groups *groups;
	bool with_kernel;
	Interner shapes;
	Interner keys;
	uint32_t *shape_of_stack; /* plus 1; 0 until it is needed */
	const char **truncations; /* by SampleId */
	GArray *frames;           /* of FrameId */
} Sorter;

static const char *shown_text(const Groups *groups, StringId id)
{
	return names_add(groups->names, profile_string(groups->profile, id));
}

static ShownFrame show_frame(const Groups *groups, Frame frame)
{
	const Profile *profile = groups->profile;
	ModuleId module = profile_function(profile, frame.function).module;

	/* Its module would be the runtime's file. What a JIT has inlined so far must part no
	 * groups. */
	if (module && profile_module(profile, module)->kind == MODULE_INTERPRETED)
		module = 0;
	return (ShownFrame){
		.function = groups->names->functions[frame.function].plain,
		.file = shown_text(groups, names_file_of(groups->names, profile, frame)),
		.module = names_add(groups->names, profile_module_name(profile, module)),
		.line = frame.line,
		.start_line = frame.line ? 0 : profile_function(profile, frame.function).start_line,
		.is_inlined = frame.kind == FRAME_NATIVE && frame.flags & FRAME_INLINED,
		.is_kernel = frame.kind == FRAME_KERNEL,
	};
}

static uint32_t find_shape(Sorter *sorter, StackId stack)
{
	const Profile *profile = sorter->groups->profile;
	uint32_t shape = 0;
	bool has_user_part = false;

	if (sorter->shape_of_stack[stack])
		return sorter->shape_of_stack[stack] - 1;
	profile_list_frames(profile, stack, sorter->frames);
	for (guint i = 0; i < sorter->frames->len; i++) {
		Frame frame = profile_frame(profile, g_array_index(sorter->frames, FrameId, i));
		ShapeNode node = { show_frame(sorter->groups, frame), shape };

		if (g_str_equal(node.frame.function, NO_STACK_NAME) ||
		    (node.frame.is_kernel && has_user_part && !sorter->with_kernel &&
		     i + 1 < sorter->frames->len))
			continue;
		has_user_part |= frame.kind != FRAME_KERNEL && frame.kind != FRAME_SYNTHETIC;
		shape = interner_add(&sorter->shapes, &node, NULL);
	}
	sorter->shape_of_stack[stack] = shape + 1;
	return shape;
}

/* A new array by SampleId, with NULL for a stack that is whole. */
static const char **explain_ends(const Profile *profile)
{
	const Quality *quality = &profile->quality;
	const char **causes = g_new0(const char *, profile->samples.count + 1);

	for (guint i = 0; i < quality->tallies->len; i++) {
		const EndTally *tally = &g_array_index(quality->tallies, EndTally, i);
		Truncation cut = { tally->end, tally->module, 1, tally->why };

		if (tally->kind == TALLY_SAMPLES && tally->metric == quality->judged &&
		    cut.end >= STACK_TOO_DEEP)
			causes[tally->sample] = explain_truncation(&cut).cause;
	}
	return causes;
}

static const char *label_of(const Groups *groups, Sample sample, const char *key)
{
	return shown_text(groups, profile_label_value(groups->profile, sample.labels, key));
}

static Group *add_group(Sorter *sorter, GroupKey key)
{
	Group *group = g_new(Group, 1);

	*group = (Group){ .are_tasks = key.are_tasks,
		          .state = key.state,
		          .remark = key.remark,
		          .truncation = key.truncation,
		          .frames = g_array_new(FALSE, FALSE, sizeof(ShownFrame)),
		          .members = g_array_new(FALSE, FALSE, sizeof(Member)) };
	for (uint32_t shape = key.shape; shape;) {
		const ShapeNode *node = interner_key(&sorter->shapes, shape);

		g_array_append_vals(group->frames, &node->frame, 1);
		shape = node->parent;
	}
	g_ptr_array_add(sorter->groups->all, group);
	return group;
}

static void sort_sample(Sorter *sorter, SampleId id, uint64_t count)
{
	const Groups *groups = sorter->groups;
	Sample sample = profile_sample(groups->profile, id);
	Thread thread = profile_thread(groups->profile, sample.thread);
	GroupKey key = { label_of(groups, sample, MOMENT_STATE_LABEL),
		         label_of(groups, sample, MOMENT_REMARK_LABEL),
		         names_add(groups->names, sorter->truncations[id] ?: ""),
		         find_shape(sorter, sample.stack), !thread.tid };
	Member member = { thread.pid,
		          thread.tid,
		          shown_text(groups, thread.process_name),
		          thread.tid ? shown_text(groups, thread.name)
		                     : label_of(groups, sample, TASK_LABEL),
		          sample.labels,
		          count };
	bool is_new;
	uint32_t number = interner_add(&sorter->keys, &key, &is_new);
	Group *group = is_new ? add_group(sorter, key) : groups->all->pdata[number - 1];

	group->count += count;
	g_array_append_val(group->members, member);
}

static int compare_members(const void *left, const void *right)
{
	const Member *a = left, *b = right;

	return COMPARE(a->pid, b->pid) ?: COMPARE(a->tid, b->tid) ?: strverscmp(a->name, b->name);
}

/* Of equal ones, those that run come first, and the runtime's own tasks last. */
static int compare_groups(const void *left, const void *right)
{
	const Group *a = *(Group *const *)left, *b = *(Group *const *)right;

	return COMPARE(b->count, a->count)
	       ?: COMPARE(g_str_equal(b->state, "running"), g_str_equal(a->state, "running"))
	       ?: COMPARE(*a->remark != '\0', *b->remark != '\0')
	       ?: COMPARE(a->are_tasks, b->are_tasks)
	       ?: compare_members(a->members->data, b->members->data);
}

static void group_free(void *pointer)
{
	Group *group = pointer;

	g_array_unref(group->frames);
	g_array_unref(group->members);
	g_free(group);
}

void groups_init(Groups *groups, const Profile *profile, bool with_kernel)
{
	g_autofree uint32_t *shape_of_stack = g_new0(uint32_t, profile->stacks.count + 1);
	g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(FrameId));
	g_autofree const char **truncations = explain_ends(profile);
	Sorter sorter = { groups, with_kernel, .truncations = truncations,
		          .shape_of_stack = shape_of_stack, .frames = frames };

	*groups =
		(Groups){ profile, names_new(profile), g_ptr_array_new_with_free_func(group_free) };
	interner_init(&sorter.shapes, sizeof(ShapeNode));
	interner_init(&sorter.keys, sizeof(GroupKey));
	for (SampleId id = 1; id <= profile->samples.count; id++)
		if (profile_value(profile, id, profile->default_metric) > 0)
			sort_sample(&sorter, id,
			            profile_value(profile, id, profile->default_metric));
	interner_clear(&sorter.shapes);
	interner_clear(&sorter.keys);
	for (guint i = 0; i < groups->all->len; i++)
		g_array_sort(((Group *)groups->all->pdata[i])->members, compare_members);
	g_ptr_array_sort(groups->all, compare_groups);
}

void groups_clear(Groups *groups)
{
	g_clear_pointer(&groups->all, g_ptr_array_unref);
	g_clear_pointer(&groups->names, names_free);
}

bool group_label_is_own(const char *key)
{
	static const char *const others[] = { MOMENT_STATE_LABEL, MOMENT_REMARK_LABEL, HOST_LABEL,
		                              UNIT_LABEL,         CONTAINER_LABEL,     NULL };

	return !g_strv_contains(others, key);
}
