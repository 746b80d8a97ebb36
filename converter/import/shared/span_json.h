/* What the JSON formats for spans share. */
#pragma once

#include "converter/import/shared/json.h"
#include "converter/import/shared/span_tree.h"

typedef struct {
	SpanTree tree;
	JsonReader *json;
} SpanJson;

/* Hands each document of the input to `read_document`, and the spans to the profile. */
bool span_json_import(Input *input, Profile *profile, void (*read_document)(SpanJson *import),
                      GError **error);

/* Adds a span that has just been read, unless the input broke off inside it. */
void span_json_add(SpanJson *import, const Span *span);

static inline StringId span_json_string(SpanJson *import)
{
	return profile_add_string(import->tree.profile, json_text(import->json));
}
