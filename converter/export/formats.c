#include "converter/export/formats.h"

#include <fnmatch.h>

#include "common/base/error.h"

/* The first match wins, so endings come before callgrind.out.*. */
static const Exporter *const exporters[] = {
	&svg_exporter,        &pprof_exporter,     &html_exporter,         &folded_exporter,
	&speedscope_exporter, &firefox_exporter,   &firefox_gzip_exporter, &dot_exporter,
	&stk_exporter,        &callgrind_exporter,
};

static bool suggests(const char *path, const Exporter *exporter)
{
	g_autofree char *file = g_path_get_basename(path);
	g_autofree char *lower = g_ascii_strdown(file, -1);

	for (const char *const *pattern = exporter->patterns; *pattern; pattern++)
		if (fnmatch(*pattern, lower, 0) == 0)
			return true;
	return false;
}

/* "svg (*.svg), folded (*.folded)" */
static char *list_formats(void)
{
	GString *list = g_string_new(NULL);

	for (size_t i = 0; i < G_N_ELEMENTS(exporters); i++)
		g_string_append_printf(list, "%s%s (%s)", i ? ", " : "", exporters[i]->name,
		                       exporters[i]->patterns[0]);
	return g_string_free(list, FALSE);
}

const Exporter *exporter_choose(const char *name, const char *path, GError **error)
{
	/* A format may have a second row, for names that ask for compression. */
	for (size_t i = 0; name && path && i < G_N_ELEMENTS(exporters); i++)
		if (!g_ascii_strcasecmp(name, exporters[i]->name) && suggests(path, exporters[i]))
			return exporters[i];
	for (size_t i = 0; i < G_N_ELEMENTS(exporters); i++)
		if (name ? !g_ascii_strcasecmp(name, exporters[i]->name)
		         : suggests(path, exporters[i]))
			return exporters[i];

	g_autofree char *formats = list_formats();
	if (name)
		g_set_error(error, STACKTAP_ERROR, ERROR_USAGE,
		            "-f: '%s' is not a format; choose from %s", name, formats);
	else
		g_set_error(error, STACKTAP_ERROR, ERROR_USAGE,
		            "%s: the name does not tell the format; name one with -f: %s", path,
		            formats);
	return NULL;
}
