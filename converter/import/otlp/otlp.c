/* Imports OpenTelemetry traces in OTLP's JSON encoding. */
#include "converter/import/shared/span_json.h"

#include "converter/import/importer.h"

/* The text of one attribute in a list of them, or 0. */
static StringId read_attribute(SpanJson *import, const char *wanted)
{
	JsonReader *json = import->json;
	StringId found = 0;

	json_for_each_item (json) {
		g_autofree char *value = NULL;
		bool has_key = false, is_wanted = false;

		json_for_each_key (json, key) {
			if (g_str_equal(key, "key")) {
				has_key = true;
				is_wanted = g_strcmp0(json_text(json), wanted) == 0;
			} else if (g_str_equal(key, "value") && (is_wanted || !has_key)) {
				json_for_each_key (json, kind)
					value = value ?: g_strdup(json_text(json));
			}
		}
		if (is_wanted)
			found = profile_add_string(import->tree.profile, value);
	}
	return found;
}

static void read_span(SpanJson *import)
{
	JsonReader *json = import->json;
	Span span = { .end_ns = NO_TIME };
	StringId decorator = 0;

	json_for_each_key (json, key) {
		if (g_str_equal(key, "traceId"))
			span.trace = span_id(json_text(json));
		else if (g_str_equal(key, "spanId"))
			span.id = span_id(json_text(json));
		else if (g_str_equal(key, "parentSpanId"))
			span.parent = span_id(json_text(json));
		else if (g_str_equal(key, "name"))
			span.name = span_json_string(import);
		else if (g_str_equal(key, "startTimeUnixNano"))
			span.start_ns = json_int(json, NO_TIME);
		else if (g_str_equal(key, "endTimeUnixNano"))
			span.end_ns = json_int(json, NO_TIME);
		else if (g_str_equal(key, "attributes"))
			decorator = read_attribute(import, "pulumi-decorator");
	}
	/* In protobuf, 0 is how a field is absent. */
	span.start_ns = span.start_ns ?: NO_TIME;
	span.name = span_decorate(import->tree.profile, span.name, decorator);
	span_json_add(import, &span);
}

static void read_scope(SpanJson *import)
{
	json_for_each_key (import->json, key)
		if (g_str_equal(key, "spans"))
			json_for_each_item (import->json)
				read_span(import);
}

static void read_resource(SpanJson *import)
{
	JsonReader *json = import->json;
	guint first = import->tree.spans->len;
	StringId service = 0;

	json_for_each_key (json, key) {
		if (g_str_equal(key, "scopeSpans") ||
		    g_str_equal(key, "instrumentationLibrarySpans")) {
			json_for_each_item (json)
				read_scope(import);
		} else if (g_str_equal(key, "resource")) {
			json_for_each_key (json, part)
				if (g_str_equal(part, "attributes"))
					service = read_attribute(import, "service.name");
		}
	}
	for (guint i = first; i < import->tree.spans->len; i++)
		span_tree_set_service(&import->tree, i, service);
}

static void read_document(SpanJson *import)
{
	json_for_each_key (import->json, key)
		if (g_str_equal(key, "resourceSpans"))
			json_for_each_item (import->json)
				read_resource(import);
}

static bool read_otlp(Input *input, Profile *profile, GError **error)
{
	return span_json_import(input, profile, read_document, error);
}

const Importer otlp_importer = {
	.name = "OTLP JSON",
	.json_paths = (const char *const[]){ "resourceSpans", NULL },
	.read_file = read_otlp,
};
