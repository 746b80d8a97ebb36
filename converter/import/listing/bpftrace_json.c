/* Imports bpftrace -f json: a document for each printing, such as {"type": "map", "data": …}. */
#include "converter/import/importer.h"
#include "converter/import/listing/bpftrace_key.h"
#include "converter/import/listing/line.h"
#include "converter/import/shared/json.h"
#include "converter/import/shared/remarks.h"

typedef struct {
	JsonReader *json;
	Maps *maps;
	GString *key;
	bool is_stats; /* the document's type, under which a plain number is from avg() */
} Import;

static bool recognizes(const uint8_t *start, size_t size)
{
	return listing_matches(
		"\\A\\s*\\{\\s*\"type\":\\s*\"(attached_probes|map|hist|stats|printf|"
		"time)\",\\s*(\"count\":\\s*\\d+,\\s*)?\"data\":",
		start, size);
}

static int64_t read_number(JsonReader *json)
{
	const char *text = json_text(json) ?: "";
	int64_t value = 0;

	if (!listing_parse_number((Text){ text, strlen(text) }, &value))
		json_fail(json, ERROR_CORRUPT, "a stack's value is no whole number below 2^63");
	return value;
}

/* False if it is no object that has this member. */
static bool read_member(JsonReader *json, const char *name, int64_t *value)
{
	bool has_it = false;

	json_for_each_key (json, member) {
		if (g_str_equal(member, name)) {
			*value = read_number(json);
			has_it = true;
		}
	}
	return has_it;
}

/* Gives the suffix of its metric, or NULL if it has no number. */
static const char *read_value(JsonReader *json, bool has_stack, int64_t *value)
{
	int64_t count;

	switch (json_peek(json)) {
	case JSON_NUMBER:
		*value = has_stack ? read_number(json) : json_int(json, 0);
		return "";
	case JSON_OBJECT:
		return read_member(json, "total", value) ? TOTAL_SUFFIX : NULL;
	case JSON_ARRAY:
		json_for_each_item (json)
			if (read_member(json, "count", &count) &&
			    __builtin_add_overflow(*value, count, value))
				json_fail(json, ERROR_CORRUPT, "a histogram's count is too large");
		return *value ? COUNT_SUFFIX : NULL;
	default:
		return NULL;
	}
}

static void read_key(Import *import, const char *text)
{
	g_string_truncate(import->key, 0);
	for (const char *end;; text = end + 1) {
		end = strchrnul(text, '\n');
		if (!bpftrace_key_add_line(import->key, text_between(text, end)))
			json_fail(import->json, ERROR_CORRUPT, "a key is past the limit of 16 MiB");
		if (!*end)
			return;
	}
}

static void read_map(Import *import, const char *borrowed_name)
{
	g_autofree char *name = g_strdup(borrowed_name);
	Beginning beginning = BEGINS_SURELY;

	json_for_each_key (import->json, key) {
		read_key(import, key);
		PrintedEntry entry = { import->key->str, .beginning = beginning };
		const char *suffix =
			read_value(import->json, key_has_stack(entry.key), &entry.value);

		if (!suffix || !json_check(import->json, NULL))
			continue;
		g_autofree char *metric = g_strconcat(
			name, import->is_stats && !*suffix ? AVERAGE_SUFFIX : suffix, NULL);

		if (!maps_add(import->maps, metric, &entry))
			json_fail(import->json, ERROR_CORRUPT, "it " TOO_MANY_MAPS);
		beginning = BEGINS_NEVER;
	}
}

static void read_data(Import *import)
{
	json_for_each_key (import->json, name) {
		if (*name == '@')
			read_map(import, name);
		else if (g_str_equal(name, "probes"))
			maps_finish(import->maps);
	}
}

static bool read_json(const ByteSource *source, Profile *profile, GError **error)
{
	g_autoptr(JsonReader) json = json_reader_new(source);
	g_autoptr(Maps) maps = maps_new(profile, source->name, true);
	g_autoptr(GString) key = g_string_new(NULL);
	g_autoptr(GError) problem = NULL;
	Import import = { json, maps, key, false };

	while (json_next_document(json))
		json_for_each_key (json, member)
			if (g_str_equal(member, "data"))
				read_data(&import);
			else if (g_str_equal(member, "type"))
				import.is_stats = !g_strcmp0(json_text(json), "stats");
	json_check(json, &problem);
	uint64_t kept = maps_finish(maps);

	return remark_on_end(profile, problem, kept, "stacks", error) &&
	       (kept || (maps_check_none_left_out(maps, error) &&
	                 bpftrace_refuse_stackless(source->name, error)));
}

const Importer bpftrace_json_importer = {
	.name = "bpftrace JSON",
	.recognizes = recognizes,
	.json_paths = (const char *const[]){ "data.probes", NULL }, /* even if it is cut short */
	.read = read_json,
};
