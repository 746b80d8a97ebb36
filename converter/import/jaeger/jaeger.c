/* Imports traces as Jaeger's query API and its web page give them. */
#include "converter/import/shared/span_json.h"

#include "converter/import/importer.h"

enum { US_TO_NS_DIGITS = 3 };

static uint64_t read_parent(JsonReader *json)
{
	uint64_t parent = 0;

	json_for_each_item (json) {
		bool is_parent = false;
		uint64_t id = 0;

		json_for_each_key (json, key) {
			if (g_str_equal(key, "refType"))
				is_parent = g_strcmp0(json_text(json), "CHILD_OF") == 0;
			else if (g_str_equal(key, "spanID"))
				id = span_id(json_text(json));
		}
		if (is_parent && !parent)
			parent = id;
	}
	return parent;
}

/* `processes` gets the ID of the span's process, whose name may come later. */
static void read_span(SpanJson *import, GArray *processes)
{
	JsonReader *json = import->json;
	Span span = { .start_ns = NO_TIME };
	int64_t duration_ns = NO_TIME;
	StringId process = 0;

	json_for_each_key (json, key) {
		if (g_str_equal(key, "traceID"))
			span.trace = span_id(json_text(json));
		else if (g_str_equal(key, "spanID"))
			span.id = span_id(json_text(json));
		else if (g_str_equal(key, "references"))
			span.parent = read_parent(json) ?: span.parent;
		else if (g_str_equal(key, "parentSpanID"))
			span.parent = span_id(json_text(json)) ?: span.parent;
		else if (g_str_equal(key, "operationName"))
			span.name = span_json_string(import);
		else if (g_str_equal(key, "startTime"))
			span.start_ns = json_scaled(json, US_TO_NS_DIGITS, NO_TIME);
		else if (g_str_equal(key, "duration"))
			duration_ns = json_scaled(json, US_TO_NS_DIGITS, NO_TIME);
		else if (g_str_equal(key, "processID"))
			process = span_json_string(import);
	}
	span.end_ns = add_saturating(span.start_ns, duration_ns);
	span_json_add(import, &span);
	g_array_append_val(processes, process);
}

static void read_services(SpanJson *import, GHashTable *services)
{
	json_for_each_key (import->json, id) {
		StringId process = profile_add_string(import->tree.profile, id);

		json_for_each_key (import->json, key)
			if (g_str_equal(key, "serviceName"))
				g_hash_table_insert(services, GUINT_TO_POINTER(process),
				                    GUINT_TO_POINTER(span_json_string(import)));
	}
}

/* The list in `data` makes this recursive, as deep as JSON may nest. */
static void read_trace(SpanJson *import)
{
	JsonReader *json = import->json;
	g_autoptr(GArray) processes = g_array_new(FALSE, FALSE, sizeof(StringId));
	g_autoptr(GHashTable) services = g_hash_table_new(NULL, NULL);
	guint first = import->tree.spans->len;

	json_for_each_key (json, key) {
		if (g_str_equal(key, "data")) {
			json_for_each_item (json)
				read_trace(import);
		} else if (g_str_equal(key, "spans")) {
			json_for_each_item (json)
				read_span(import, processes);
		} else if (g_str_equal(key, "processes")) {
			read_services(import, services);
		}
	}
	for (guint i = 0; i < processes->len && first + i < import->tree.spans->len; i++) {
		void *process = GUINT_TO_POINTER(g_array_index(processes, StringId, i));

		span_tree_set_service(&import->tree, first + i,
		                      GPOINTER_TO_UINT(g_hash_table_lookup(services, process)));
	}
}

static bool read_jaeger(Input *input, Profile *profile, GError **error)
{
	return span_json_import(input, profile, read_trace, error);
}

const Importer jaeger_importer = {
	.name = "Jaeger JSON",
	.json_paths = (const char *const[]){ "data[].traceID", "data[].spans", "traceID",
	                                     "spans[].spanID", NULL },
	.read_file = read_jaeger,
};
