#include "converter/export/firefox/markers.h"

#include <string.h>

#include "common/base/units.h"
#include "converter/export/firefox/stalls.h"
#include "converter/profile/firefox_format.h"

enum { MARKER_COST = 100, FIELD_COST = 12, MARKERS_BUDGET = 80 << 20 };
enum { MAX_SCHEMA_FIELDS = 10000, MAX_GAP_MARKERS = 10000, MAX_STALL_MARKERS = 10000 };

typedef struct {
	NewMarker marker; /* no text of it is NULL, and its fields are in `fields` */
	guint first_field;
	guint track;
	int32_t name;
} ShownMarker;

/* One key of one type of payload, both from `words`. The key "" is for the text. */
typedef struct {
	const char *type;
	const char *key;
} SchemaField;

struct FirefoxMarkers {
	const Sequence *sequence;
	FirefoxTables *tables;
	GArray *shown;  /* of ShownMarker, by track and time */
	GArray *fields; /* of MarkerField */
	guint next;
	GStringChunk *words;
	Interner schema_fields;
};

static bool has_payload(const NewMarker *marker)
{
	return *marker->text || *marker->type || marker->field_count;
}

static size_t cost_of(const NewMarker *marker)
{
	size_t cost = MARKER_COST + strlen(marker->type);

	for (size_t i = 0; i < marker->field_count; i++)
		cost += FIELD_COST + strlen(marker->fields[i].key);
	return cost;
}

static void add_schema_field(FirefoxMarkers *markers, const char *type, const char *key)
{
	SchemaField field = { g_string_chunk_insert_const(markers->words, type),
		              g_string_chunk_insert_const(markers->words, key) };

	interner_add(&markers->schema_fields, &field, NULL);
}

static void add_marker(FirefoxMarkers *markers, const NewMarker *marker, guint track)
{
	ShownMarker shown = { *marker, markers->fields->len, track,
		              firefox_tables_add_string(markers->tables, marker->name) };

	shown.marker.fields = NULL;
	g_array_append_val(markers->shown, shown);
	if (!has_payload(marker))
		return;
	firefox_tables_add_string(markers->tables, marker->text);
	add_schema_field(markers, marker->type, "");
	for (size_t i = 0; i < marker->field_count; i++) {
		g_array_append_val(markers->fields, marker->fields[i]);
		firefox_tables_add_string(markers->tables, marker->fields[i].value);
		add_schema_field(markers, marker->type, marker->fields[i].key);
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
		NewMarker marker = {
			.name = gap->kind == GAP_LOSS ? "Samples lost" : "Gap in the recording",
			.start_ns = gap->from_ns ?: gap->to_ns,
			.end_ns = MAX(gap->from_ns, gap->to_ns),
			.text = gap->description,
			.type = "",
		};

		if (marker.start_ns)
			add_marker(markers, &marker, track_of_host(&sequence->tracks, gap->host));
	}
}

static void add_stalls(FirefoxMarkers *markers, Sequence *sequence)
{
	g_autoptr(GArray) stalls = firefox_stalls_list(sequence->profile);

	for (guint i = 0; i < MIN(stalls->len, MAX_STALL_MARKERS); i++) {
		Stall stall = g_array_index(stalls, Stall, i);
		MarkerField fields[FIREFOX_STALL_FIELDS];
		NewMarker marker = firefox_stall_marker(sequence, stall, fields);

		add_marker(markers, &marker,
		           tracks_find(&sequence->tracks,
		                       profile_sample(sequence->profile, stall.sample)));
	}
	if (stalls->len > MAX_STALL_MARKERS)
		sequence_warn(sequence,
		              "to fit the viewer, only the %s longest stalls have markers",
		              format_count(MAX_STALL_MARKERS).text);
}

/* Those that came with the input. Gives how many had no room. */
static uint64_t add_imported(FirefoxMarkers *markers)
{
	const Profile *profile = markers->sequence->profile;
	const Timeline *timeline = profile->timeline;
	g_autoptr(GArray) fields = g_array_new(FALSE, FALSE, sizeof(MarkerField));
	uint64_t dropped = timeline->dropped_markers;
	size_t cost = 0;

	for (guint i = 0; i < timeline->markers->len; i++) {
		Marker kept = g_array_index(timeline->markers, Marker, i);

		g_array_set_size(fields, kept.field_count);
		for (uint32_t n = 0; n < kept.field_count; n++) {
			Label field =
				g_array_index(timeline->marker_fields, Label, kept.first_field + n);

			g_array_index(fields, MarkerField, n) =
				(MarkerField){ profile_string(profile, field.key),
				               profile_string(profile, field.value) };
		}
		NewMarker marker = {
			.name = profile_string(profile, kept.name),
			.start_ns = kept.start_ns,
			.end_ns = kept.end_ns,
			.category = kept.category,
			.text = profile_string(profile, kept.text),
			.type = profile_string(profile, kept.type),
			.fields = (const MarkerField *)fields->data,
			.field_count = fields->len,
		};
		cost += cost_of(&marker);
		if (cost > MARKERS_BUDGET || markers->schema_fields.count > MAX_SCHEMA_FIELDS)
			dropped++;
		else
			add_marker(markers, &marker,
			           tracks_find(&markers->sequence->tracks,
			                       (Sample){ .thread = kept.thread }));
	}
	return dropped;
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
	uint64_t dropped = 0;

	*markers = (FirefoxMarkers){
		.sequence = sequence,
		.tables = tables,
		.shown = g_array_new(FALSE, FALSE, sizeof(ShownMarker)),
		.fields = g_array_new(FALSE, FALSE, sizeof(MarkerField)),
		.words = g_string_chunk_new(1024),
	};
	interner_init(&markers->schema_fields, sizeof(SchemaField));
	add_gaps(markers);
	if (sequence->profile->timeline) {
		add_stalls(markers, sequence);
		dropped = add_imported(markers);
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
	g_array_unref(markers->fields);
	g_string_chunk_free(markers->words);
	interner_clear(&markers->schema_fields);
	g_free(markers);
}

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
	if (!has_payload(&shown->marker)) {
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
