#include "converter/commands/shared/filter_text.h"

#include <string.h>

#include "converter/transform/transform.h"

static void append_option(GString *text, const char *option, const char *value)
{
	static const char plain[] = G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "+,-./:=_";

	if (!value)
		return;
	g_autofree char *quoted = g_shell_quote(value);
	g_string_append_printf(text, "%s--%s %s", text->len ? " " : "", option,
	                       *value && !value[strspn(value, plain)] ? value : quoted);
}

static void append_each(GString *text, const char *option, char *const *values)
{
	for (; values && *values; values++)
		append_option(text, option, *values);
}

char *filter_text_new(const ProfileOptions *options)
{
	GString *text = g_string_new(NULL);

	append_option(text, "from", options->times.from);
	append_option(text, "to", options->times.to);
	append_option(text, "last", options->times.last);
	append_each(text, "pid", options->filter.pids);
	append_each(text, "thread", options->filter.threads);
	append_each(text, "where", options->filter.labels);
	for (size_t i = 0; i < transform_count; i++)
		if (g_str_equal(transforms[i]->section, "Select") ||
		    transforms[i] == &marker_search_transform)
			append_each(text, transforms[i]->option, options->transforms[i].values);
	return g_string_free(text, !text->len);
}
