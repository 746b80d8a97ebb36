/*
 * How many samples fell in each short cell of time, whatever their stacks. It stays fine where a
 * timeline's rows are merged, and tells which episodes are worth keeping apart.
 */
#pragma once

#include <glib.h>
#include <stdint.h>

enum { PULSE_MAX_CELLS = 500 * 1000 }; /* an hour in cells of 10 ms, or a day in cells of 200 */

/* Start from all zeros. */
typedef struct {
	int64_t cell_ns;
	int64_t first;  /* the first cell's start, in cells of Unix time */
	GArray *counts; /* of uint32_t; NULL before the first sample */
} Pulse;

typedef struct {
	int64_t start_ns; /* Unix time */
	int64_t end_ns;
	double weight; /* the more, the more it stands out */
} Episode;

void pulse_add(Pulse *pulse, int64_t time_ns, int64_t samples);
void pulse_clear(Pulse *pulse);

/* Appends the short episodes from `from_ns` on with far more samples than is usual, or far fewer.
 */
void pulse_find_spikes(const Pulse *pulse, int64_t from_ns, GArray *episodes);

/* Sorts episodes by time, and joins those that touch. */
void episodes_join(GArray *episodes);

/* Of joined ones: the index of the first that ends at `time_ns` or later, or else their number. */
guint episodes_find(const GArray *episodes, int64_t time_ns);

/* For sorting: the heaviest first. */
int episode_compare_weights(const void *left, const void *right);
