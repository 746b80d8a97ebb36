/* Reads a thread, or the part that threads share, into columns. */
#include <string.h>

#include "common/base/units.h"
#include "converter/import/firefox/document.h"
#include "converter/profile/firefox_format.h"

static const struct {
	const char *table, *key;
} COLUMNS[COLUMN_COUNT] = {
	[STACK_FRAME] = { "stackTable", "frame" },
	[STACK_PREFIX] = { "stackTable", "prefix" },
	[STACK_PREFIX_OFFSET] = { "stackTable", "prefixOffset" },
	[CALL_FUNCTION] = { "frameTable", "func" },
	[CALL_ADDRESS] = { "frameTable", "address" },
	[CALL_INLINE_DEPTH] = { "frameTable", "inlineDepth" },
	[CALL_LINE] = { "frameTable", "line" },
	[CALL_CATEGORY] = { "frameTable", "category" },
	[CALL_SUBCATEGORY] = { "frameTable", "subcategory" },
	[CALL_LIB] = { "frameTable", "lib" },
	[CALL_FLAGS] = { "frameTable", "flags" },
	[FUNCTION_NAME] = { "funcTable", "name" },
	[FUNCTION_RESOURCE] = { "funcTable", "resource" },
	[FUNCTION_FILE] = { "funcTable", "fileName" },
	[FUNCTION_SOURCE] = { "funcTable", "source" },
	[FUNCTION_LINE] = { "funcTable", "lineNumber" },
	[FUNCTION_COLUMN] = { "funcTable", "columnNumber" },
	[FUNCTION_IS_JS] = { "funcTable", "isJS" },
	[FUNCTION_SHOWN_WITH_JS] = { "funcTable", "relevantForJS" },
	[FUNCTION_FLAGS] = { "funcTable", "flags" },
	[RESOURCE_LIB] = { "resourceTable", "lib" },
	[SOURCE_FILE] = { "sources", "filename" },
	[SAMPLE_STACK] = { "samples", "stack" },
	[SAMPLE_TIME] = { "samples", "time" },
	[SAMPLE_TIME_DELTA] = { "samples", "timeDeltas" },
	[SAMPLE_WEIGHT] = { "samples", "weight" },
	[SAMPLE_CPU_DELTA] = { "samples", "threadCPUDelta" },
	[SAMPLE_LABEL_SET] = { FIREFOX_OWN_META_KEY, FIREFOX_SAMPLE_LABELS_KEY },
	[LABEL_SETS] = { FIREFOX_OWN_META_KEY, FIREFOX_LABEL_SETS_KEY },
	[MARKER_NAME] = { "markers", "name" },
	[MARKER_START] = { "markers", "startTime" },
	[MARKER_END] = { "markers", "endTime" },
	[MARKER_PHASE] = { "markers", "phase" },
	[MARKER_CATEGORY] = { "markers", "category" },
};

static const char *keep_text(Document *document, Part *part, const char *text)
{
	if (!text)
		return NULL;
	firefox_hold(document, part, strlen(text) + 1);
	return g_string_chunk_insert(part->texts, text);
}

static void read_column(Document *document, Part *part, Column column)
{
	JsonReader *json = document->json;

	if (part->columns[column])
		g_array_unref(part->columns[column]);
	part->columns[column] = g_array_new(FALSE, FALSE, sizeof(double));
	json_for_each_item (json) {
		double cell =
			json_peek(json) == JSON_BOOLEAN ? json_bool(json) : json_double(json, NAN);

		g_array_append_val(part->columns[column], cell);
		firefox_hold(document, part, sizeof cell);
	}
}

static void add_field(Document *document, Part *part, PayloadField field)
{
	g_array_append_val(part->payloads, field);
	firefox_hold(document, part, sizeof field);
}

static void read_payload(Document *document, Part *part)
{
	JsonReader *json = document->json;

	json_for_each_key (json, key) {
		bool is_stack = g_str_equal(key, "cause");
		const char *kept_key = keep_text(document, part, key);
		bool is_null = json_peek(json) == JSON_NULL;
		const char *value = json_text(json);

		if (value && strlen(value) <= FIREFOX_MAX_FIELD_SIZE)
			add_field(document, part,
			          (PayloadField){ kept_key, keep_text(document, part, value) });
		else if (!is_null)
			document->left_out[is_stack ? LEFT_MARKER_STACKS : LEFT_MARKER_DETAILS] =
				true;
	}
	add_field(document, part, (PayloadField){ 0 });
}

static bool has_nonzero_item(JsonReader *json)
{
	bool found = false;

	json_for_each_item (json)
		found |= json_double(json, 0) != 0;
	return found;
}

static const char **find_text(Part *part, const char *key)
{
	if (g_str_equal(key, "name"))
		return &part->name;
	if (g_str_equal(key, "processName"))
		return &part->process_name;
	if (g_str_equal(key, "pid"))
		return &part->pid;
	return g_str_equal(key, "tid") ? &part->tid : NULL;
}

static void read_table(Document *document, Part *part, const char *table)
{
	JsonReader *json = document->json;

	json_for_each_key (json, key) {
		Column column = 0;

		while (column < COLUMN_COUNT && !(g_str_equal(COLUMNS[column].table, table) &&
		                                  g_str_equal(COLUMNS[column].key, key)))
			column++;
		if (column == LABEL_SETS) {
			firefox_read_label_sets(document, part);
		} else if (column < COLUMN_COUNT) {
			read_column(document, part, column);
		} else if (g_str_equal(table, FIREFOX_OWN_META_KEY) && find_text(part, key)) {
			const char **text = find_text(part, key);

			*text = keep_text(document, part, json_text(json));
		} else if (g_str_equal(key, "weightType")) {
			part->weight_type = keep_text(document, part, json_text(json));
		} else if (g_str_equal(key, "eventDelay") || g_str_equal(key, "responsiveness")) {
			document->left_out[LEFT_EVENT_DELAYS] |= has_nonzero_item(json);
		} else if (g_str_equal(key, "data") && g_str_equal(table, "markers")) {
			json_for_each_item (json)
				read_payload(document, part);
		}
	}
}

/* The table's name, if it has columns that are wanted. */
static const char *find_table(const Document *document, const char *key)
{
	if (g_str_equal(key, "markers") && !document->profile->timeline)
		return NULL;
	for (Column column = 0; column < COLUMN_COUNT; column++)
		if (g_str_equal(COLUMNS[column].table, key))
			return COLUMNS[column].table;
	return NULL;
}

Part *firefox_read_part(Document *document)
{
	enum { EMPTY_PART_BYTES = 4096 };
	JsonReader *json = document->json;
	Part *part = g_new(Part, 1);

	*part = (Part){ .strings = g_ptr_array_new(),
		        .payloads = g_array_new(FALSE, FALSE, sizeof(PayloadField)),
		        .texts = g_string_chunk_new(EMPTY_PART_BYTES / 2) };
	firefox_hold(document, part, EMPTY_PART_BYTES);
	json_for_each_key (json, key) {
		const char *table = find_table(document, key), **text = find_text(part, key);

		if (table) {
			read_table(document, part, table);
		} else if (text) {
			*text = keep_text(document, part, json_text(json));
		} else if (g_str_equal(key, "stringArray")) {
			json_for_each_item (json) {
				g_ptr_array_add(part->strings,
				                (char *)keep_text(document, part, json_text(json)));
				firefox_hold(document, part, sizeof(char *));
			}
		} else if (g_str_has_suffix(key, "Allocations")) {
			document->left_out[LEFT_ALLOCATIONS] |= json_peek(json) == JSON_OBJECT;
		}
	}
	return part;
}

void firefox_free_part(Document *document, Part *part)
{
	if (!part)
		return;
	document->held_bytes -= part->held_bytes;
	for (Column column = 0; column < COLUMN_COUNT; column++)
		g_clear_pointer(&part->columns[column], g_array_unref);
	g_ptr_array_unref(part->strings);
	g_array_unref(part->payloads);
	g_string_chunk_free(part->texts);
	g_free(part);
}

const char *firefox_string(const Document *document, const Part *part, int64_t index)
{
	const GPtrArray *strings =
		part->strings->len || !document->shared ? part->strings : document->shared->strings;

	return index >= 0 && index < strings->len ? strings->pdata[index] : NULL;
}
