#include "common/base/near_names.h"

#include <stdint.h>
#include <string.h>

enum { MAX_COMPARED = 64, EDITS_SHIFT = 16 };

void near_names_init(NearNames *near, const char *glob)
{
	g_auto(GStrv) parts = g_strsplit_set(glob, "*?[]", 0);

	*near = (NearNames){ .stem = g_strjoinv("", parts) };
}

void near_names_clear(NearNames *near)
{
	g_free(near->stem);
	for (int i = 0; i < NEAR_NAME_COUNT; i++)
		g_free(near->best[i].name);
}

/* The fewest edits that make `stem` a part of `name`, whatever the case; then the shorter name. */
static unsigned distance_to(const char *stem, const char *name)
{
	size_t length = MIN(strlen(stem), MAX_COMPARED);
	unsigned edits[MAX_COMPARED + 1], fewest = length;

	for (size_t i = 0; i <= length; i++)
		edits[i] = i;
	for (const char *letter = name; *letter; letter++) {
		unsigned diagonal = 0;

		for (size_t i = 1; i <= length; i++) {
			unsigned replaced = diagonal + (g_ascii_tolower(*letter) !=
			                                g_ascii_tolower(stem[i - 1]));

			diagonal = edits[i];
			edits[i] = MIN(replaced, MIN(edits[i], edits[i - 1]) + 1);
		}
		fewest = MIN(fewest, edits[length]);
	}
	return fewest << EDITS_SHIFT | MIN(strlen(name), UINT16_MAX);
}

void near_names_consider(NearNames *near, const char *name)
{
	for (int i = 0; i < NEAR_NAME_COUNT; i++)
		if (g_strcmp0(near->best[i].name, name) == 0)
			return;
	struct NearName candidate = { g_strdup(name), distance_to(near->stem, name) };

	for (int i = 0; i < NEAR_NAME_COUNT && candidate.name; i++) {
		if (!near->best[i].name || candidate.distance < near->best[i].distance) {
			struct NearName displaced = near->best[i];

			near->best[i] = candidate;
			candidate = displaced;
		}
	}
	g_free(candidate.name);
}

char *near_names_list(const NearNames *near, unsigned most_edits, const char *quote)
{
	GString *list = g_string_new(NULL);

	for (int i = 0; i < NEAR_NAME_COUNT && near->best[i].name; i++)
		if (near->best[i].distance >> EDITS_SHIFT <= most_edits)
			g_string_append_printf(list, "%s%s%s%s", i ? ", " : "near names: ", quote,
			                       near->best[i].name, quote);
	return g_string_free(list, !list->len);
}
