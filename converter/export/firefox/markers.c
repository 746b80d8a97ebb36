#include "converter/export/firefox/markers.h"

#include <string.h>

#include "common/base/units.h"
#include "converter/profile/firefox_format.h"
#include "converter/profile/timeline.h"

enum { MARKER_COST = 100, FIELD_COST = 12, MARKERS_BUDGET = 80 << 20 };
enum { MAX_SCHEMA_FIELDS = 10000, MAX_GAP_MARKERS = 10000 };

typedef struct {
	Marker marker;
	const char *text;
	guint track;
	int32_t name;
} ShownMarker;

/* One key of one type of payload. The key 0 is for the text. */
typedef struct {
	StringId type;
	StringId key;
} SchemaField;

struct FirefoxMarkers {
	const Sequence *sequence;
	FirefoxTables *tables;
	GArray *shown; /* of ShownMarker, by track and time */
	guint next;
	Interner schema_fields;
};

static Label field_of(const FirefoxMarkers *markers, const Marker *marker, uint32_t index)
{
	return g_array_index(markers->sequence->profile->timeline->marker_fields, Label,
	                     marker->first_field + index);
}

static const char *text_of(const FirefoxMarkers *markers, StringId id)
{
	return profile_string(markers->sequence->profile, id);
}

static bool has_payload(const ShownMarker *shown)
{
	return *shown->text || shown->marker.type || shown->marker.field_count;
}

static size_t cost_of(const FirefoxMarkers *markers, const Marker *marker)
{
	size_t cost = MARKER_COST + strlen(text_of(markers, marker->type));

	for (uint32_t i = 0; i < marker->field_count; i++)
		cost += FIELD_COST + strlen(text_of(markers, field_of(markers, marker, i).key));
	return cost;
}

static void add_marker(FirefoxMarkers *markers, ShownMarker shown, const char *name)
{
	const Marker *marker = &shown.marker;

	shown.name = firefox_tables_add_string(markers->tables, name);
	g_array_append_val(markers->shown, shown);
	if (!has_payload(&shown))
		return;
	firefox_tables_add_string(markers->tables, shown.text);
	interner_add(&markers->schema_fields, &(SchemaField){ marker->type, 0 }, NULL);
	for (uint32_t i = 0; i < marker->field_count; i++) {
		Label field = field_of(markers, marker, i);

		firefox_tables_add_string(markers->tables, text_of(markers, field.value));
		interner_add(&markers->schema_fields, &(SchemaField){ marker->type, field.key },
		             NULL);
	}
}

/* The heaviest of the host's, or else the one that is selected when the profile opens. */
static guint track_of_host(const Tracks *tracks, StringId host)
{
	guint best = tracks->heaviest;

	for (guint i = 0; host && i < tracks->list->len; i++) {
		const Track *track = tracks_at(tracks, i), *rival = tracks_at(tracks, best);

		if (track->thread.host == host &&
		    (rival->thread.host != host || track->weight > rival->weight))
			best = i;
	}
	return best;
}

/* A gap concerns all threads of its host, and goes on one of them. */
static void add_gaps(FirefoxMarkers *markers)
{
	const Sequence *sequence = markers->sequence;
	const GArray *gaps = sequence->profile->quality.gaps;

	for (guint i = 0; sequence->has_times && i < MIN(gaps->len, MAX_GAP_MARKERS); i++) {
		const Gap *gap = &g_array_index(gaps, Gap, i);
		ShownMarker shown = { .marker = { .start_ns = gap->from_ns ?: gap->to_ns,
			                          .end_ns = MAX(gap->from_ns, gap->to_ns) },
			              .text = gap->description,
			              .track = track_of_host(&sequence->tracks, gap->host) };

		if (shown.marker.start_ns)
			add_marker(markers, shown,
			           gap->kind == GAP_LOSS ? "Samples lost" : "Gap in the recording");
	}
}

static int compare_markers(const void *left, const void *right)
{
	const ShownMarker *a = left, *b = right;

	if (a->track != b->track)
		return a->track < b->track ? -1 : 1;
	return (a->marker.start_ns > b->marker.start_ns) -
	       (a->marker.start_ns < b->marker.start_ns);
}

FirefoxMarkers *firefox_markers_new(Sequence *sequence, FirefoxTables *tables)
{
	FirefoxMarkers *markers = g_new(FirefoxMarkers, 1);
	const Timeline *timeline = sequence->profile->timeline;
	uint64_t dropped = timeline ? timeline->dropped_markers : 0;
	size_t cost = 0;

	*markers = (FirefoxMarkers){ sequence, tables,
		                     .shown = g_array_new(FALSE, FALSE, sizeof(ShownMarker)) };
	interner_init(&markers->schema_fields, sizeof(SchemaField));
	add_gaps(markers);
	for (guint i = 0; timeline && i < timeline->markers->len; i++) {
		const Marker *marker = &g_array_index(timeline->markers, Marker, i);
		guint track = tracks_find(&sequence->tracks, (Sample){ .thread = marker->thread });

		cost += cost_of(markers, marker);
		if (cost > MARKERS_BUDGET || markers->schema_fields.count > MAX_SCHEMA_FIELDS)
			dropped++;
		else
			add_marker(
				markers,
				(ShownMarker){ *marker, text_of(markers, marker->text), track, 0 },
				text_of(markers, marker->name));
	}
	g_array_sort(markers->shown, compare_markers);
	if (dropped)
		sequence_warn(sequence,
		              "to fit the viewer, the last %s left out; "
		              "--thread, --from and --to make room for them",
		              format_counted(dropped, "marker was", "markers were").text);
	return markers;
}

void firefox_markers_free(FirefoxMarkers *markers)
{
	if (!markers)
		return;
	g_array_unref(markers->shown);
	interner_clear(&markers->schema_fields);
	g_free(markers);
}

static void put_type(const FirefoxMarkers *markers, const char *key, StringId type,
                     JsonWriter *json)
{
	g_autofree char *name = g_strconcat(FIREFOX_TYPE_PREFIX, text_of(markers, type), NULL);

	json_put_text(json, key, name);
}

/* Some keys mean something to the viewer in any payload. */
static char *spell_key(const FirefoxMarkers *markers, StringId id)
{
	const char *const reserved[] = { "type", "cause", "innerWindowID", FIREFOX_TEXT_KEY, NULL };
	const char *key = text_of(markers, id);

	return g_strconcat(key, g_strv_contains(reserved, key) ? "_" : "", NULL);
}

static void put_schema(const FirefoxMarkers *markers, StringId type, JsonWriter *json)
{
	json_open_object(json, NULL);
	put_type(markers, "name", type, json);
	json_open_list(json, "display");
	json_put_text(json, NULL, "marker-chart");
	json_put_text(json, NULL, "marker-table");
	json_close_list(json);
	json_put_text(json, "chartLabel", "{marker.data." FIREFOX_TEXT_KEY "}");
	json_put_text(json, "tableLabel", "{marker.data." FIREFOX_TEXT_KEY "}");
	json_open_list(json, "fields");
	for (uint32_t id = 1; id <= markers->schema_fields.count; id++) {
		const SchemaField *field = interner_key(&markers->schema_fields, id);

		if (field->type != type)
			continue;
		g_autofree char *key = spell_key(markers, field->key);
		json_open_object(json, NULL);
		json_put_text(json, "format", "unique-string");
		json_put_text(json, "key", field->key ? key : FIREFOX_TEXT_KEY);
		json_put_text(json, "label", field->key ? text_of(markers, field->key) : "Details");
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

		if (!field->key)
			put_schema(markers, field->type, json);
	}
	json_close_list(json);
}

static void put_payload(const FirefoxMarkers *markers, const ShownMarker *shown, JsonWriter *json)
{
	if (!has_payload(shown)) {
		json_put_null(json, NULL);
		return;
	}
	json_open_object(json, NULL);
	put_type(markers, "type", shown->marker.type, json);
	if (*shown->text)
		json_put_int(json, FIREFOX_TEXT_KEY,
		             firefox_tables_add_string(markers->tables, shown->text));
	for (uint32_t i = 0; i < shown->marker.field_count; i++) {
		Label field = field_of(markers, &shown->marker, i);
		g_autofree char *key = spell_key(markers, field.key);

		if (field.key)
			json_put_int(json, key,
			             firefox_tables_add_string(markers->tables,
			                                       text_of(markers, field.value)));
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
