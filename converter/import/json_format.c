#include "converter/import/json_format.h"

#include <string.h>

#include "converter/import/shared/json.h"

typedef struct {
	JsonReader *json;
	const GPtrArray *importers;
	GString *path;
} Search;

static const Importer *search_value(Search *search);

/* Goes one step down, if some importer's path leads that way. */
static const Importer *search_step(Search *search, const char *separator, const char *step)
{
	GString *path = search->path;
	size_t length = path->len;
	bool leads_on = false;

	g_string_append(g_string_append(path, separator), step);
	for (guint i = 0; i < search->importers->len; i++) {
		const Importer *importer = search->importers->pdata[i];

		for (const char *const *known = importer->json_paths; known && *known; known++) {
			if (g_str_equal(*known, path->str))
				return importer;
			leads_on |= g_str_has_prefix(*known, path->str);
		}
	}
	const Importer *found = leads_on ? search_value(search) : NULL;
	g_string_truncate(path, length);
	return found;
}

static const Importer *search_value(Search *search)
{
	const Importer *found;

	if (json_peek(search->json) == JSON_ARRAY) {
		json_for_each_item (search->json)
			if ((found = search_step(search, "", "[]")))
				return found;
		return NULL;
	}
	json_for_each_key (search->json, key)
		if ((found = search_step(search, search->path->len ? "." : "", key)))
			return found;
	return NULL;
}

/* Stricter than one bracket, which also starts a folded stack such as "[unknown];main 1". */
static bool starts_as_json(const Input *input)
{
	g_autofree char *start = g_strndup((const char *)input->start, input->start_size);

	return g_regex_match_simple("^(\\xef\\xbb\\xbf)?[\\s[]*\\{\\s*[\"}]", start, G_REGEX_RAW,
	                            0);
}

const Importer *json_format_choose(Input *input, const GPtrArray *importers, GError **error)
{
	if (!starts_as_json(input))
		return NULL;
	ByteSource preview = input_preview(input);
	g_autoptr(JsonReader) json = json_reader_new(&preview);
	g_autoptr(GString) path = g_string_new(NULL);
	Search search = { json, importers, path };
	const Importer *found = NULL;

	while (!found && json_next_document(json))
		found = search_value(&search);
	if (!found)
		json_check(json, error);
	return found;
}
