#include "common/runtime/go/names.h"

#include <glib.h>
#include <string.h>

#define VERSION_PREFIX "go1."

unsigned go_minor_version(const char *text)
{
	const char *found = text ? strstr(text, VERSION_PREFIX) : NULL;

	return found ? MIN(g_ascii_strtoull(found + strlen(VERSION_PREFIX), NULL, 10), G_MAXUINT16)
	             : 0;
}

char *go_name_as_in_table(const char *name, unsigned minor_version)
{
	const char *open = strchr(name, '['), *close = strrchr(name, ']');

	if (minor_version < 18 || minor_version > 20 || !open || !close || close < open)
		return g_strdup(name);
	return g_strdup_printf("%.*s[...%s", (int)(open - name), name, close);
}
