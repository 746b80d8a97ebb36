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
	bool is_added;   /* to the profile */
	MetricId metric; /* once added; NO_METRIC for a repeated declaration, or one too many */
} StkFeed;

typedef struct {
	Profile *profile;
	const TraceSegment *segment;
	StkFeed feeds[STK_MAX_FEEDS];
	size_t feed_count;
} StkMetrics;

/* Leaves the profile as it is, since the segment may not be selected. */
void stk_metrics_begin(StkMetrics *metrics, Profile *profile, const TraceSegment *segment);

/* Adds the metrics that show even without samples, and a note for each faulty declaration. */
void stk_metrics_describe(StkMetrics *metrics, const char *input_name);

/* Whether the weight is a time that ends at the sample's. */
bool stk_metrics_is_duration(const StkMetrics *metrics, SampleKind kind);

/* Gives the number of values, which is 0 if nothing declares the sample's kind. */
size_t stk_metrics_list_values(StkMetrics *metrics, const StoredSample *sample,
                               MetricValue values[STK_MAX_FEEDS]);
