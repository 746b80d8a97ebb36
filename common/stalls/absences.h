/* Cuts a thread's sightings at its returns to its idle wait. */
#pragma once

#include "common/stalls/watch.h"

typedef struct {
	Range range;
	bool is_open;
} Absence;

/* Sorts the sightings, and sets their links and which of them are idle. */
void absences_prepare(Watch *watch, StallPlaces *places);

/*
 * Adds what has ended to the habits, and appends to `long_ones` each Absence of at least that
 * length which follows a return. Gives the index at which the open one begins.
 */
guint absences_cut(Watch *watch, const StallPlaces *places, int64_t least_ns, GArray *long_ones);

/* A stretch began and ended somewhere between two sightings. These give the likeliest times. */
int64_t range_start_ns(const Watch *watch, Range range);
int64_t range_end_ns(const Watch *watch, Range range);
