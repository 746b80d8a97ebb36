/*
 * When things happened: a row for each observation that has a time, and markers. A profile keeps
 * them only after profile_keep_timeline(). Rows follow their samples through rewrite.h.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "converter/profile/ids.h"
#include "converter/profile/sparing.h"

enum {
	/* Or four for each distinct sample, if that is more. Then neighbours are merged. */
	TIMELINE_MAX_ROWS = 1 << 20,
	TIMELINE_MAX_STALLS = 100 * 1000, /* the longest */
	TIMELINE_MAX_MARKERS = 500 * 1000,
	TIMELINE_MAX_MARKER_BYTES = 32 << 20, /* of fields and of distinct texts */
};

typedef struct {
	int64_t start_ns; /* Unix time */
	int64_t end_ns;   /* equal to start_ns for an instant */
	ThreadId thread;
	CategoryId category;
	StringId name;
	StringId text;
	StringId type;        /* of a Firefox marker's payload */
	uint32_t first_field; /* in the timeline's marker_fields */
	uint32_t field_count;
} Marker;

/* A stretch in which a thread stayed away from its idle wait. */
typedef struct {
	int64_t start_ns; /* Unix time */
	int64_t end_ns;
	SampleId sample;    /* where most of it was spent, with the thread and the waker */
	bool is_unfinished; /* it goes on where the thread's samples end */
	bool is_starved;    /* the sample is of the clock, but the thread mostly had no CPU */
} Stall;

typedef struct {
	GArray *rows;       /* of TimelineRow, as they were read: not sorted by time */
	GPtrArray *columns; /* by MetricId; read them with timeline_value() */
	int64_t merged_ns;  /* 0, or how far apart the parts of one row may have begun */
	uint64_t observed;  /* how many rows there would be without merging */
	Pulse pulse;
	Sparing sparing;

	GArray *markers;       /* of Marker; an edit may change or remove them */
	GArray *marker_fields; /* of Label */
	uint64_t dropped_markers;
	size_t marker_bytes;

	GArray *stalls; /* of Stall, longest first */
	uint64_t dropped_stalls;
	bool has_threads_times; /* without which there can be none */
	GArray *idle;           /* of bool by SampleId; read it with timeline_is_idle() */
} Timeline;

Timeline *timeline_new(void);
void timeline_free(Timeline *timeline);

static inline TimelineRow timeline_row(const Timeline *timeline, size_t row)
{
	return g_array_index(timeline->rows, TimelineRow, row);
}

/* A sample's rows add up to its value, less what was observed without a time. */
static inline int64_t timeline_value(const Timeline *timeline, size_t row, MetricId metric)
{
	const GArray *column =
		metric < timeline->columns->len ? timeline->columns->pdata[metric] : NULL;

	return column && row < column->len ? g_array_index(column, int64_t, row) : 0;
}

/* Whether the sample is a wait in which its thread has nothing to do. `timeline` may be NULL. */
static inline bool timeline_is_idle(const Timeline *timeline, SampleId sample)
{
	return timeline && sample < timeline->idle->len &&
	       g_array_index(timeline->idle, bool, sample);
}

void timeline_set_idle(Timeline *timeline, SampleId sample);

/* Adds each row's value of `from` to its `to`. `timeline` may be NULL. */
void timeline_add_metric(Timeline *timeline, MetricId from, MetricId to);

/* Whether the next row sets off a merge, which spares the stalls that are known by then. */
bool timeline_is_full(const Timeline *timeline, size_t sample_count);

/* `sample_count` is the profile's, on which the limit of rows depends. */
void timeline_add(Timeline *timeline, TimelineRow row, const MetricValue *values,
                  size_t value_count, size_t sample_count);

/* `new_ids` is by old SampleId, and 0 drops a sample's rows. */
void timeline_renumber(Timeline *timeline, const SampleId *new_ids);
