/* Writes the markers that markers.c has gathered, and their schemas. */
#include "converter/export/firefox/markers.h"
#include "converter/export/firefox/stalls.h"
#include "converter/profile/firefox_format.h"

static void put_type(const char *key, const char *type, JsonWriter *json)
{
	g_autofree char *name = g_strconcat(FIREFOX_TYPE_PREFIX, type, NULL);

	json_put_text(json, key, name);
}

/* Some keys mean something to the viewer in any payload. */
static char *spell_key(const char *key)
{
	const char *const reserved[] = { "type", "cause", "innerWindowID", FIREFOX_TEXT_KEY, NULL };

	return g_strconcat(key, g_strv_contains(reserved, key) ? "_" : "", NULL);
}

static void put_schema(const FirefoxMarkers *markers, const char *type, JsonWriter *json)
{
	json_open_object(json, NULL);
	put_type("name", type, json);
	json_open_list(json, "display");
	json_put_text(json, NULL, "marker-chart");
	json_put_text(json, NULL, "marker-table");
	if (g_str_equal(type, FIREFOX_STALL_TYPE))
		json_put_text(json, NULL, "timeline-overview");
	json_close_list(json);
	json_put_text(json, "chartLabel", "{marker.data." FIREFOX_TEXT_KEY "}");
	json_put_text(json, "tableLabel", "{marker.data." FIREFOX_TEXT_KEY "}");
	json_open_list(json, "fields");
	for (uint32_t id = 1; id <= markers->schema_fields.count; id++) {
		const SchemaField *field = interner_key(&markers->schema_fields, id);

		if (field->type != type)
			continue;
		g_autofree char *key = spell_key(field->key);
		json_open_object(json, NULL);
		json_put_text(json, "format", "unique-string");
		json_put_text(json, "key", *field->key ? key : FIREFOX_TEXT_KEY);
		json_put_text(json, "label", *field->key ? field->key : "Details");
		json_close_object(json);
	}
	json_close_list(json);
	json_close_object(json);
}

void firefox_markers_put_schemas(const FirefoxMarkers *markers, JsonWriter *json)
{
	json_open_list(json, "markerSchema");
	for (uint32_t id = 1; id <= markers->schema_fields.count; id++) {
		const SchemaField *field = interner_key(&markers->schema_fields, id);

		if (!*field->key)
			put_schema(markers, field->type, json);
	}
	json_close_list(json);
}

static void put_payload(const FirefoxMarkers *markers, const ShownMarker *shown, JsonWriter *json)
{
	if (!marker_has_payload(&shown->marker)) {
		json_put_null(json, NULL);
		return;
	}
	json_open_object(json, NULL);
	put_type("type", shown->marker.type, json);
	if (*shown->marker.text)
		json_put_int(json, FIREFOX_TEXT_KEY,
		             firefox_tables_add_string(markers->tables, shown->marker.text));
	for (uint32_t i = 0; i < shown->marker.field_count; i++) {
		MarkerField field =
			g_array_index(markers->fields, MarkerField, shown->first_field + i);
		g_autofree char *key = spell_key(field.key);

		if (*field.key)
			json_put_int(json, key,
			             firefox_tables_add_string(markers->tables, field.value));
	}
	json_close_object(json);
}

void firefox_markers_put(FirefoxMarkers *markers, guint track, JsonWriter *json)
{
	const ShownMarker *all = (const ShownMarker *)markers->shown->data;
	int64_t origin_ns = markers->sequence->origin_ns;
	guint first = markers->next, end = first;

	while (end < markers->shown->len && all[end].track == track)
		end++;
	markers->next = end;
	json_open_object(json, "markers");
	json_put_int(json, "length", end - first);
	json_open_list(json, "name");
	for (guint i = first; i < end; i++)
		json_put_int(json, NULL, all[i].name);
	json_close_list(json);
	json_open_list(json, "startTime");
	for (guint i = first; i < end; i++)
		json_put_scaled(json, NULL, add_saturating(all[i].marker.start_ns, -origin_ns),
		                FIREFOX_MS_SCALE);
	json_close_list(json);
	json_open_list(json, "endTime");
	for (guint i = first; i < end; i++)
		json_put_scaled(json, NULL, add_saturating(all[i].marker.end_ns, -origin_ns),
		                FIREFOX_MS_SCALE);
	json_close_list(json);
	json_open_list(json, "phase");
	for (guint i = first; i < end; i++)
		json_put_int(json, NULL, all[i].marker.end_ns > all[i].marker.start_ns);
	json_close_list(json);
	json_open_list(json, "category");
	for (guint i = first; i < end; i++)
		json_put_int(json, NULL,
		             markers->tables->categories.places[all[i].marker.category].category);
	json_close_list(json);
	json_open_list(json, "data");
	for (guint i = first; i < end; i++)
		put_payload(markers, &all[i], json);
	json_close_list(json);
	json_close_object(json);
}
