/* A profile's markers and gaps, as the markers of a Firefox profile's threads. */
#pragma once

#include "converter/export/firefox/tables.h"

typedef struct FirefoxMarkers FirefoxMarkers;

/* Adds the markers' strings to the tables. */
FirefoxMarkers *firefox_markers_new(Sequence *sequence, FirefoxTables *tables);
void firefox_markers_free(FirefoxMarkers *markers);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FirefoxMarkers, firefox_markers_free)

/* The member "markerSchema" of "meta". */
void firefox_markers_put_schemas(const FirefoxMarkers *markers, JsonWriter *json);

/* The member "markers" of a thread. Tracks must come in order. */
void firefox_markers_put(FirefoxMarkers *markers, guint track, JsonWriter *json);
