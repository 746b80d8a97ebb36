/* Reads a Firefox profile's "meta" and "libs". */
#include <string.h>

#include "common/base/clock.h"
#include "converter/import/firefox/document.h"
#include "converter/profile/firefox_format.h"

/* Roughly what the model spends on a text, beyond its bytes. */
enum { TEXT_OVERHEAD = 128 };

static StringId read_string(Document *document)
{
	const char *text = json_text(document->json);

	firefox_hold(document, NULL, TEXT_OVERHEAD + (text ? strlen(text) : 0));
	return profile_add_string(document->profile, text);
}

static const char *read_text(Document *document)
{
	return profile_string(document->profile, read_string(document));
}

static void read_category(Document *document)
{
	g_autoptr(GPtrArray) subcategories = g_ptr_array_new();
	const char *name = "", *color = "";

	json_for_each_key (document->json, key) {
		if (g_str_equal(key, "name"))
			name = read_text(document);
		else if (g_str_equal(key, "color"))
			color = read_text(document);
		else if (g_str_equal(key, "subcategories"))
			json_for_each_item (document->json)
				g_ptr_array_add(subcategories, (char *)read_text(document));
	}
	CategoryRow row = { profile_add_category(document->profile, name, color, NULL),
		            document->subcategories->len, subcategories->len };

	g_array_append_val(document->categories, row);
	firefox_hold(document, NULL, sizeof row);
	for (guint i = 0; i < subcategories->len; i++) {
		CategoryId id = i ? profile_add_category(document->profile, name, color,
		                                         subcategories->pdata[i])
		                  : row.id;

		g_array_append_val(document->subcategories, id);
	}
}

CategoryId firefox_category(const Document *document, int64_t category, int64_t subcategory)
{
	if (category < 0 || category >= document->categories->len)
		return 0;
	CategoryRow row = g_array_index(document->categories, CategoryRow, category);
	if (subcategory < 0 || subcategory >= row.subcategory_count)
		return row.id;
	return g_array_index(document->subcategories, CategoryId,
	                     row.first_subcategory + subcategory);
}

static void read_schema_field(Document *document, GPtrArray *string_keys)
{
	const char *const by_number[] = { "unique-string", "flow-id", "terminating-flow-id", NULL };
	const char *name = "", *format = "";

	json_for_each_key (document->json, key) {
		if (g_str_equal(key, "key"))
			name = read_text(document);
		else if (g_str_equal(key, "format"))
			format = read_text(document);
	}
	if (g_strv_contains(by_number, format))
		g_ptr_array_add(string_keys, (char *)name);
}

static void read_schema(Document *document)
{
	g_autoptr(GPtrArray) string_keys = g_ptr_array_new();
	const char *type = "";

	json_for_each_key (document->json, key) {
		if (g_str_equal(key, "name"))
			type = read_text(document);
		else if (g_str_equal(key, "fields") || g_str_equal(key, "data"))
			json_for_each_item (document->json)
				read_schema_field(document, string_keys);
	}
	for (guint i = 0; strlen(type) <= FIREFOX_MAX_FIELD_SIZE && i < string_keys->len &&
	                  json_check(document->json, NULL);
	     i++) {
		g_hash_table_add(document->string_fields,
		                 g_strconcat(type, "\n", string_keys->pdata[i], NULL));
		firefox_hold(document, NULL, strlen(type));
	}
}

static void read_units(Document *document)
{
	json_for_each_key (document->json, key) {
		if (!g_str_equal(key, "threadCPUDelta"))
			continue;
		const char *unit = read_text(document);
		document->cpu_unit_ns = g_str_equal(unit, "ns")   ? 1
		                        : g_str_equal(unit, "µs") ? 1000
		                                                  : 0;
	}
}

/* Gives the period. */
static int64_t read_own_meta(Document *document)
{
	const char *metric = "", *unit = "";
	int64_t period_ns = 0;

	json_for_each_key (document->json, key) {
		if (g_str_equal(key, "metric"))
			metric = read_text(document);
		else if (g_str_equal(key, "unit"))
			unit = read_text(document);
		else if (g_str_equal(key, "periodNs"))
			period_ns = json_int(document->json, 0);
		else if (g_str_equal(key, "hasTimes"))
			document->has_times = json_bool(document->json);
	}
	if (*metric && document->own_metric == NO_METRIC)
		document->own_metric = profile_add_metric(document->profile, metric, unit);
	return period_ns;
}

void firefox_read_meta(Document *document)
{
	JsonReader *json = document->json;
	Profile *profile = document->profile;
	int64_t own_period_ns = 0;

	json_for_each_key (json, key) {
		if (g_str_equal(key, "preprocessedProfileVersion")) {
			document->version = json_int(json, 0);
		} else if (g_str_equal(key, "startTime")) {
			document->origin_ns = json_scaled(json, FIREFOX_MS_SCALE, 0);
		} else if (g_str_equal(key, "interval")) {
			document->period_ns = json_scaled(json, FIREFOX_MS_SCALE, 0);
		} else if (g_str_equal(key, "product") && !profile->name) {
			profile->name = read_string(document);
		} else if (g_str_equal(key, "sampleUnits")) {
			read_units(document);
		} else if (g_str_equal(key, FIREFOX_OWN_META_KEY)) {
			own_period_ns = read_own_meta(document);
		} else if (g_str_equal(key, "categories")) {
			json_for_each_item (json)
				read_category(document);
		} else if (g_str_equal(key, "markerSchema")) {
			json_for_each_item (json)
				read_schema(document);
		}
	}
	if (document->own_metric != NO_METRIC)
		document->period_ns = own_period_ns;
	/* Some profiles count from 0, which to the model is no time at all. */
	if (document->origin_ns <= 0)
		document->origin_ns = NS_PER_SECOND;
}

static void read_lib(Document *document)
{
	const char *name = "", *path = "", *code_id = "";

	json_for_each_key (document->json, key) {
		if (g_str_equal(key, "name"))
			name = read_text(document);
		else if (g_str_equal(key, "path"))
			path = read_text(document);
		else if (g_str_equal(key, "codeId"))
			code_id = read_text(document);
	}
	g_autofree char *build_id = g_ascii_strdown(code_id, -1);
	bool is_hex = !build_id[strspn(build_id, "0123456789abcdef")];
	ModuleKind kind = g_str_has_prefix(name, "[kernel") ? MODULE_KERNEL
	                  : g_str_equal(name, "[vdso]")     ? MODULE_VDSO
	                  : *name == '['                    ? MODULE_UNKNOWN
	                                                    : MODULE_FILE;
	ModuleId module = profile_add_module(document->profile, kind, *path ? path : name,
	                                     is_hex ? build_id : NULL);

	g_array_append_val(document->libs, module);
	firefox_hold(document, NULL, TEXT_OVERHEAD);
}

void firefox_read_libs(Document *document)
{
	json_for_each_item (document->json)
		read_lib(document);
}
