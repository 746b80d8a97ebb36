/* Turns a segment's samples into values of a profile's metrics, as the segment declares. */
#pragma once

#include "common/trace/segment.h"
#include "converter/profile/profile.h"

/* A declaration feeds the standard metric of its role, and one of its own name if that differs. */
enum { STK_MAX_FEEDS = 2 * TRACE_MAX_METRICS };

typedef struct {
	const TraceMetric *declared;
	MetricRole role;
	bool is_standard;
	MetricId metric;
} StkFeed;

/* What the samples of one kind add to. */
typedef struct {
	SampleKind number;
	bool is_duration; /* the weight is a time that ends at the sample's */
	bool is_wait;
	bool is_event;
	bool counts_objects;
	bool is_held;  /* it counts only as an entry of an inventory */
	bool is_waker; /* and so it has no metric */
	bool is_added; /* the profile has its metrics, and each is in `feeds` once */
	StkFeed *feeds;
	size_t feed_count;
} StkKind;

typedef struct {
	Profile *profile;
	const TraceSegment *segment;
	StkKind kinds[TRACE_MAX_METRICS];
	size_t kind_count;
	StkFeed feeds[STK_MAX_FEEDS];
} StkMetrics;

/* Leaves the profile as it is, since the segment may not be selected. */
void stk_metrics_begin(StkMetrics *metrics, Profile *profile, const TraceSegment *segment);

/* Adds the metrics that show even without samples, and a note for each faulty declaration. */
void stk_metrics_describe(StkMetrics *metrics, const char *input_name);

/* Adds the metrics of those samples, which have a say in the choice of the default too. */
void stk_metrics_add_left_out(StkMetrics *metrics, const TraceLeftOut *left_out);

/* NULL if the segment does not mention it. */
static inline StkKind *stk_metrics_find(StkMetrics *metrics, SampleKind number)
{
	for (size_t i = 0; i < metrics->kind_count; i++)
		if (metrics->kinds[i].number == number)
			return &metrics->kinds[i];
	return NULL;
}

/* Samples that were taken, which is what the share of the lost ones is of. */
typedef struct {
	int64_t ticks;  /* of the clock */
	int64_t others; /* as in Quality.other_samples */
} StkTaken;

/* `kind` may be NULL. */
StkTaken stk_metrics_count(const StkKind *kind, const StoredSample *sample,
                           const TraceThread *thread);

/* For samples that the selection leaves out. */
void stk_metrics_leave_out(Profile *profile, StkTaken taken);

/* Gives the number of values, which is 0 if none of the kind's declarations can be used. */
size_t stk_metrics_list_values(StkMetrics *metrics, StkKind *kind, const StoredSample *sample,
                               MetricValue values[STK_MAX_FEEDS]);
