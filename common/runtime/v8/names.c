#include "common/runtime/v8/names.h"

#include <glib.h>

char *v8_anonymous_name(const char *script, uint32_t line)
{
	g_autofree char *base = g_path_get_basename(*script ? script : "<eval>");

	return g_strdup_printf("(anonymous %s:%u)", base, line);
}
