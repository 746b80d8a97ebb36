#include "converter/commands/stacks/print.h"
#include "converter/streams/json_writer.h"

static void put_member(JsonWriter *json, const Profile *profile, const Member *member)
{
	json_open_object(json, NULL);
	json_put_int(json, "pid", member->pid);
	json_put_known_int(json, "tid", member->tid);
	json_put_text(json, "process", member->process);
	json_put_known_text(json, "name", member->name);
	json_put_int(json, "count", (int64_t)member->count);
	json_open_object(json, "labels");
	for (LabelSetId id = member->labels; id; id = profile_label_set(profile, id).rest) {
		Label label = profile_label_set(profile, id).label;

		if (group_label_is_own(profile_string(profile, label.key)))
			json_put_text(json, profile_string(profile, label.key),
			              profile_string(profile, label.value));
	}
	json_close_object(json);
	json_close_object(json);
}

static void put_frame(JsonWriter *json, const ShownFrame *frame)
{
	json_open_object(json, NULL);
	json_put_text(json, "function", frame->function);
	json_put_known_text(json, "file", frame->file);
	json_put_known_int(json, "line", frame->line);
	json_put_known_int(json, "start_line", frame->start_line);
	json_put_known_text(json, "module", frame->module);
	json_put_flag(json, "inlined", frame->is_inlined);
	json_put_flag(json, "kernel", frame->is_kernel);
	json_close_object(json);
}

static void put_group(JsonWriter *json, const Profile *profile, const Group *group)
{
	json_open_object(json, NULL);
	json_put_int(json, "count", (int64_t)group->count);
	json_put_text(json, "kind", group->are_tasks ? "task" : "thread");
	json_put_text(json, "state", group->state);
	json_put_known_text(json, "remark", group->remark);
	json_put_known_text(json, "truncated", group->truncation);
	json_open_list(json, "members");
	for (guint i = 0; i < group->members->len; i++)
		put_member(json, profile, &g_array_index(group->members, Member, i));
	json_close_list(json);
	json_open_list(json, "stack");
	for (guint i = group->frames->len; i-- > 0;)
		put_frame(json, &g_array_index(group->frames, ShownFrame, i));
	json_close_list(json);
	json_close_object(json);
}

void stacks_print_json(const Groups *groups)
{
	g_autoptr(JsonWriter) json = json_writer_new_to_file(stdout, JSON_INDENTED, false);

	json_open_list(json, NULL);
	for (guint i = 0; i < groups->all->len; i++)
		put_group(json, groups->profile, groups->all->pdata[i]);
	json_close_list(json);
}
