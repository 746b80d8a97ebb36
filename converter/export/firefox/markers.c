#include "converter/export/firefox/markers.h"

#include <string.h>

#include "common/base/units.h"
#include "converter/export/firefox/stalls.h"

enum { MARKER_COST = 100, FIELD_COST = 12, MARKERS_BUDGET = 80 << 20 };
enum { MAX_SCHEMA_FIELDS = 10000, MAX_GAP_MARKERS = 10000, MAX_STALL_MARKERS = 10000 };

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
	if (!marker_has_payload(marker))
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
