/* A profile's markers, stalls and gaps, as the markers of a Firefox profile's threads. */
#pragma once

#include "converter/export/firefox/tables.h"
#include "converter/profile/markers.h"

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

typedef struct {
	const Sequence *sequence;
	FirefoxTables *tables;
	GArray *shown;  /* of ShownMarker, by track and time */
	GArray *fields; /* of MarkerField */
	guint next;
	GStringChunk *words;
	Interner schema_fields;
} FirefoxMarkers;

static inline bool marker_has_payload(const NewMarker *marker)
{
	return *marker->text || *marker->type || marker->field_count;
}

/* Adds the markers' strings to the tables. */
FirefoxMarkers *firefox_markers_new(Sequence *sequence, FirefoxTables *tables);
void firefox_markers_free(FirefoxMarkers *markers);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FirefoxMarkers, firefox_markers_free)

/* In write_markers.c: the member "markerSchema" of "meta". */
void firefox_markers_put_schemas(const FirefoxMarkers *markers, JsonWriter *json);

/* And the member "markers" of a thread. Tracks must come in order. */
void firefox_markers_put(FirefoxMarkers *markers, guint track, JsonWriter *json);
