/* The lanes of a timeline viewer: one for each thread, or for each group of --group-by. */
#pragma once

#include "converter/export/exporter.h"

enum { MAX_TRACKS = 2000 };

#define OTHER_TRACKS_NAME "[others]"

typedef struct {
	char *name;
	Thread thread; /* as much of it as all in the track share */
	double weight;
} Track;

typedef struct {
	GArray *list;   /* of Track, in the order of their first samples */
	guint heaviest; /* an index into it */
	guint joined;   /* how many light ones share the track OTHER_TRACKS_NAME */
	Interner owners;
	GArray *owner_tracks;
} Tracks;

/* At least one track. Threads that have only markers get one if `with_markers`. */
void tracks_init(Tracks *tracks, const Profile *profile, const ExportOptions *options,
                 bool with_markers);
void tracks_clear(Tracks *tracks);

/* For a sample of the profile, or for a marker's thread with no labels. */
guint tracks_find(const Tracks *tracks, Sample sample);

static inline Track *tracks_at(const Tracks *tracks, guint index)
{
	return &g_array_index(tracks->list, Track, index);
}
