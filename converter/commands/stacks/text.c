#include <stdio.h>
#include <string.h>

#include "common/base/text.h"
#include "common/base/units.h"
#include "common/trace/records.h"
#include "converter/commands/stacks/print.h"

enum { LINE_WIDTH = 100 };

static void print_title(const Group *group)
{
	printf("%s, %s",
	       group->are_tasks ? format_counted(group->count, "task", "tasks").text
	                        : format_counted(group->count, "thread", "threads").text,
	       group->state);
	if (*group->remark)
		printf(" (%s%s)", group->frames->len ? "" : "no stack: ", group->remark);
	putchar('\n');
}

/* A thread's name and ID, or what is known of tasks. Then the labels that its program has set. */
static void describe_member(GString *text, const Groups *groups, const Member *member)
{
	const Profile *profile = groups->profile;
	unsigned label_count = 0;

	if (member->tid)
		g_string_printf(text, "%s (%u)", member->name, member->tid);
	else if (*member->name)
		g_string_assign(text, member->name);
	else
		g_string_assign(text, format_counted(member->count, "task", "tasks").text);
	for (LabelSetId id = member->labels; id; id = profile_label_set(profile, id).rest) {
		Label label = profile_label_set(profile, id).label;
		const char *key = profile_string(profile, label.key);

		if (group_label_is_own(key) && (member->tid || !g_str_equal(key, TASK_LABEL)))
			g_string_append_printf(
				text, "%s%s=%s", label_count++ ? " " : " {",
				names_add(groups->names, key),
				names_add(groups->names, profile_string(profile, label.value)));
	}
	if (label_count)
		g_string_append_c(text, '}');
}

static bool print_members(const Groups *groups, const Group *group, guint64 limit)
{
	const Member *members = (const Member *)group->members->data;
	guint shown = limit ? MIN(limit, group->members->len) : group->members->len;
	g_autoptr(GString) text = g_string_new(NULL);
	uint64_t left = group->count;
	int column = 0;

	for (guint i = 0; i < shown; i++) {
		describe_member(text, groups, &members[i]);
		if (!i || members[i].pid != members[i - 1].pid) {
			fputs(i ? "\n" : "", stdout);
			column = printf("  %s (pid %u):", members[i].process, members[i].pid);
		} else if (column + text_columns(text->str) + 2 > LINE_WIDTH) {
			column = printf(",\n   ") - 2;
		} else {
			column += printf(",");
		}
		printf(" %s", text->str);
		column += 1 + text_columns(text->str);
		left -= members[i].count;
	}
	if (left)
		printf("\n  and %s more", format_count(left).text);
	putchar('\n');
	return left;
}

/* As libfoo.so+0x1a20 is. */
static bool is_named_by_place(const ShownFrame *frame)
{
	return g_str_has_prefix(frame->function, frame->module) &&
	       frame->function[strlen(frame->module)] == '+';
}

static void print_frame(const Group *group, guint index)
{
	const ShownFrame *frame = &g_array_index(group->frames, ShownFrame, index);

	printf("    #%-2u %s", index, frame->function);
	if (frame->is_inlined)
		fputs(" (inlined)", stdout);
	if (*frame->file && frame->line)
		printf(" at %s:%u", frame->file, frame->line);
	else if (*frame->file && frame->start_line)
		printf(" at %s, from line %u", frame->file, frame->start_line);
	else if (*frame->file)
		printf(" at %s", frame->file);
	else if (*frame->module && !is_named_by_place(frame))
		printf(" in %s", frame->module);
	if (*group->truncation && g_str_equal(frame->function, TRUNCATED_FRAME_NAME))
		printf(": %s", group->truncation);
	putchar('\n');
}

bool stacks_print_text(const Groups *groups, guint64 limit)
{
	bool has_left_out = false;

	for (guint i = 0; i < groups->all->len; i++) {
		const Group *group = groups->all->pdata[i];

		fputs(i ? "\n" : "", stdout);
		print_title(group);
		has_left_out |= print_members(groups, group, limit);
		for (guint frame = 0; frame < group->frames->len; frame++)
			print_frame(group, frame);
	}
	return has_left_out;
}
