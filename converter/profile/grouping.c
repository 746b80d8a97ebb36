#include "converter/profile/grouping.h"

#include <string.h>

#include "common/base/error.h"
#include "converter/profile/fleet.h"

#define LABEL_PREFIX "label:"

bool grouping_parse(const char *text, Grouping *grouping, GError **error)
{
	if (g_str_equal(text, "none"))
		*grouping = (Grouping){ .kind = GROUP_NONE };
	else if (g_str_equal(text, "process"))
		*grouping = (Grouping){ .kind = GROUP_PROCESS };
	else if (g_str_equal(text, "thread"))
		*grouping = (Grouping){ .kind = GROUP_THREAD };
	else if (g_str_has_prefix(text, LABEL_PREFIX) && text[strlen(LABEL_PREFIX)])
		*grouping = (Grouping){ GROUP_LABEL, text + strlen(LABEL_PREFIX) };
	else
		return fail(error, ERROR_USAGE,
		            "--group-by: '%s' is not a grouping; write none, process, thread or "
		            "label:KEY",
		            text);
	return true;
}

/* An input may know a task's name, its number, both or neither. */
static char *task_name(const char *name, const char *id_kind, uint32_t id)
{
	if (!id)
		return *name ? g_strdup(name) : NULL;
	if (!*name)
		return g_strdup_printf("%s %u", id_kind, id);
	return g_strdup_printf("%s (%s %u)", name, id_kind, id);
}

static char *task_on_host(const Profile *profile, StringId host, char *taken_name)
{
	g_autofree char *name = taken_name;

	return name ? fleet_name_on_host(profile, name, host) : NULL;
}

static char *label_name(const Profile *profile, LabelSetId labels, const char *key)
{
	StringId value = profile_label_value(profile, labels, key);

	return value ? g_strdup_printf("%s=%s", key, profile_string(profile, value)) : NULL;
}

char *grouping_name(const Profile *profile, Grouping grouping, Sample sample)
{
	Thread thread = profile_thread(profile, sample.thread);
	const char *process = profile_string(profile, thread.process_name);

	switch (grouping.kind) {
	case GROUP_PROCESS_NAME:
		return task_name(process, NULL, 0);
	case GROUP_PROCESS:
		return task_on_host(profile, thread.host, task_name(process, "pid", thread.pid));
	case GROUP_THREAD:
		return task_on_host(
			profile, thread.host,
			task_name(thread.name ? profile_string(profile, thread.name) : process,
		                  "tid", thread.tid));
	case GROUP_LABEL:
		return label_name(profile, sample.labels, grouping.label);
	default:
		return NULL;
	}
}
