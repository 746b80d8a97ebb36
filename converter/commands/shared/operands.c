#include "converter/commands/shared/operands.h"

#include <string.h>

#include "common/base/error.h"

static void operand_clear(Operand *operand)
{
	g_free(operand->name);
	g_strfreev(operand->paths);
	g_strfreev(operand->filter.labels);
}

void operands_clear(Operands *sides)
{
	g_free(sides->at);
	g_strfreev(sides->by);
	operand_clear(&sides->before);
	operand_clear(&sides->after);
	g_strfreev(sides->both.labels);
}

bool operands_check(const Operands *sides, const Invocation *call, GError **error)
{
	const char *cut = sides->at ? "--at" : sides->by ? "--by" : NULL;
	char **paths = call->operands;

	if (sides->by && (sides->at || sides->by[1]))
		return fail(error, ERROR_USAGE,
		            "%s would choose the two sides twice; give one, and narrow both sides "
		            "with --where, --from and --to",
		            sides->at ? "--by and --at" : "a second --by");
	if (cut ? !paths[0] : g_strv_length(paths) != 2)
		return invocation_refuse(
			call,
			"name two inputs, BEFORE and AFTER, or give --at or --by and an input",
			error);
	if (cut && g_strv_contains((const char *const *)paths, "-"))
		return fail(error, ERROR_USAGE,
		            "%s reads its input twice; save standard input to a file", cut);
	if (!cut && g_str_equal(paths[0], "-") && g_str_equal(paths[1], "-"))
		return fail(error, ERROR_USAGE,
		            "standard input can be read only once; give - once");
	return true;
}

/* A copy that also asks for `label`, unless that is NULL. */
static SampleFilterOptions add_label(SampleFilterOptions filter, const char *label)
{
	g_autoptr(GStrvBuilder) labels = g_strv_builder_new();

	if (filter.labels)
		g_strv_builder_addv(labels, (const char **)filter.labels);
	if (label)
		g_strv_builder_add(labels, label);
	filter.labels = filter.labels || label ? g_strv_builder_end(labels) : NULL;
	filter.compared = label;
	return filter;
}

/* Takes the name. */
static Operand make_operand(char *name, char **paths, const ProfileOptions *options, bool is_label)
{
	return (Operand){ name, g_strdupv(paths), options->range,
		          add_label(options->filter, is_label ? name : NULL) };
}

static bool cut_by_time(Operands *sides, char **paths, const ProfileOptions *options,
                        GError **error)
{
	g_autofree char *name = g_strdup(paths[1] ? "the input" : paths[0]);
	TimeRange parts[2];

	if (!time_range_split(&options->range, "--at", sides->at, parts, error))
		return false;
	for (size_t end = strlen(name); end > 1 && name[end - 1] == '/'; end--)
		name[end - 1] = '\0';
	sides->before = make_operand(g_strdup_printf("%s until %s", name, sides->at), paths,
	                             options, false);
	sides->after =
		make_operand(g_strdup_printf("%s from %s", name, sides->at), paths, options, false);
	sides->before.range = parts[0];
	sides->after.range = parts[1];
	return true;
}

static bool cut_by_label(Operands *sides, char **paths, ProfileOptions *options, GError **error)
{
	g_auto(GStrv) label = g_strsplit(*sides->by, "=", 2);
	g_auto(GStrv) values = g_strsplit(label[0] && label[1] ? label[1] : "", ",", 0);

	if (!label[0] || !*label[0] || g_strv_length(values) != 2 ||
	    g_str_equal(values[0], values[1]))
		return fail(error, ERROR_USAGE,
		            "--by: '%s' is not a label with two values; write one such as "
		            "version=1.4,1.5. 'stacktap info' lists the labels",
		            *sides->by);
	g_autofree char *key = g_strconcat(label[0], "=", NULL);

	for (char **where = options->filter.labels; where && *where; where++)
		if (g_str_has_prefix(*where, key))
			return fail(error, ERROR_USAGE,
			            "--by already chooses the values of '%s'; leave out --where %s",
			            label[0], *where);
	sides->before = make_operand(g_strconcat(key, values[0], NULL), paths, options, true);
	sides->after = make_operand(g_strconcat(key, values[1], NULL), paths, options, true);
	sides->both = add_label(sides->before.filter, sides->after.name);
	options->both_sides = &sides->both;
	return true;
}

bool operands_choose(Operands *sides, char **paths, ProfileOptions *options, GError **error)
{
	if (sides->at)
		return cut_by_time(sides, paths, options, error);
	if (sides->by)
		return cut_by_label(sides, paths, options, error);
	sides->before =
		make_operand(g_strdup(paths[0]), (char *[]){ paths[0], NULL }, options, false);
	sides->after =
		make_operand(g_strdup(paths[1]), (char *[]){ paths[1], NULL }, options, false);
	return true;
}
