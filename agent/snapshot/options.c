#include "agent/snapshot/options.h"

#include <string.h>

#include "common/base/error.h"

static bool refuse(const char *problem, GError **error)
{
	g_autoptr(GString) forms = g_string_new(NULL);

	for (const Trigger *const *row = TRIGGERS; *row; row++)
		g_string_append_printf(forms, "%s%s", row == TRIGGERS ? "" : " | ", (*row)->form);
	return fail(error, ERROR_USAGE,
	            "%s; write -o FILE --ring SIZE --snapshots DIR [--trigger %s]..., such as "
	            "--trigger cpu=80 --trigger rss=2G --trigger stall=200ms",
	            problem, forms->str);
}

/* Changes the text. */
static bool parse_condition(char *text, Condition *condition)
{
	char *equals = strchr(text, '=');
	const char *value = "";

	if (equals) {
		*equals = '\0';
		value = g_strstrip(equals + 1);
	}
	g_strstrip(text);
	for (const Trigger *const *row = TRIGGERS; *row; row++) {
		const Trigger *trigger = *row;

		if (g_ascii_strcasecmp(text, trigger->name) != 0)
			continue;
		*condition = (Condition){ .trigger = trigger };
		g_snprintf(condition->text, sizeof condition->text, "%s%s%s", trigger->name,
		           equals ? "=" : "", value);
		return trigger->parse ? trigger->parse(value, &condition->limit) : !equals;
	}
	return false;
}

static bool has_condition(const SnapshotOptions *options, const Condition *condition)
{
	for (size_t i = 0; i < options->condition_count; i++)
		if (options->conditions[i].trigger == condition->trigger &&
		    options->conditions[i].limit == condition->limit)
			return true;
	return false;
}

static bool add_conditions(SnapshotOptions *options, const char *list, GError **error)
{
	g_auto(GStrv) texts = g_strsplit(*list ? list : " ", ",", 0);

	for (char **text = texts; *text; text++) {
		Condition condition;

		if (!parse_condition(*text, &condition)) {
			g_autofree char *problem =
				g_strdup_printf("--trigger: '%s' is not a condition", list);

			return refuse(problem, error);
		}
		if (has_condition(options, &condition))
			continue;
		if (options->condition_count == MAX_CONDITIONS)
			return fail(error, ERROR_USAGE, "--trigger: at most %d conditions",
			            MAX_CONDITIONS);
		options->conditions[options->condition_count++] = condition;
	}
	return true;
}

bool snapshot_options_init(SnapshotOptions *options, const GivenOptions *given, GError **error)
{
	*options = (SnapshotOptions){ .folder = given_options_value(given, OPTION_SNAPSHOTS) };
	for (char **list = given->values[OPTION_TRIGGER]; list && *list; list++)
		if (!add_conditions(options, *list, error))
			return false;
	if (!options->folder)
		return !options->condition_count || refuse("--trigger needs --snapshots", error);
	if (!*options->folder || g_str_equal(options->folder, "-"))
		return refuse("--snapshots needs a folder", error);
	return given_options_have(given, OPTION_RING) || refuse("--snapshots needs --ring", error);
}

bool snapshot_options_want(const GivenOptions *given, const char *name)
{
	SnapshotOptions options;

	snapshot_options_init(&options, given, NULL);
	for (size_t i = 0; i < options.condition_count; i++)
		if (g_str_equal(options.conditions[i].trigger->name, name))
			return true;
	return false;
}
