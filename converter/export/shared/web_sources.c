#include "converter/export/shared/web_sources.h"

#include <glib.h>

/* A browser drops carriage returns before it checks a script's hash. */
char *web_sources_join(const char *const *sources)
{
	g_autofree char *joined = g_strjoinv("\n", (char **)sources);
	g_autoptr(GRegex) unwanted =
		g_regex_new("^import [^;]*;\n|^export |\r", G_REGEX_MULTILINE, 0, NULL);

	return g_regex_replace_literal(unwanted, joined, -1, 0, "", 0, NULL);
}
