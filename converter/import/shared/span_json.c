#include "converter/import/shared/span_json.h"

bool span_json_import(Input *input, Profile *profile, void (*read_document)(SpanJson *import),
                      GError **error)
{
	g_autoptr(JsonReader) json = json_reader_new(&input->source);
	g_autoptr(GError) problem = NULL;
	SpanJson import = { .json = json };

	span_tree_init(&import.tree, input, profile);
	while (json_next_document(json))
		read_document(&import);
	json_check(json, &problem);
	bool is_read = span_tree_finish(&import.tree, problem, error);
	span_tree_clear(&import.tree);
	return is_read;
}

void span_json_add(SpanJson *import, const Span *span)
{
	if (json_check(import->json, NULL) && !span_tree_add(&import->tree, span))
		json_fail(import->json, ERROR_LIMIT, "too many spans");
}
