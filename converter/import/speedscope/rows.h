/* A row of a lane is a sample, or the stretch from an event to the next. */
#pragma once

#include <math.h>

#include "converter/import/shared/interval.h"
#include "converter/import/speedscope/document.h"

static inline long double lane_value_at(const GArray *values, guint row)
{
	return g_array_index(values, long double, row);
}

static inline guint lane_rows(const Lane *lane)
{
	return MIN(lane->nodes->len, lane->values->len);
}

static inline long double lane_weight(const Lane *lane, guint row)
{
	long double value = lane_value_at(lane->values, row);

	if (!lane->is_evented)
		return value;
	if (row + 1 < lane_rows(lane))
		return lane_value_at(lane->values, row + 1) - value;
	return lane->is_cut_short ? 0 : fmaxl(lane->end - value, 0);
}

/* NULL for an empty stack, which is time when nothing ran, and for one that cannot be named. */
static inline const TreeNode *lane_node(const Document *document, const Lane *lane, guint row)
{
	uint32_t index = g_array_index(lane->nodes, uint32_t, row);
	const TreeNode *node = frame_tree_node(&document->tree, index);

	return node->is_defined ? node : NULL;
}

static inline MetricValue lane_metric_value(Profile *profile, MetricId metric, long double value)
{
	if (fabsl(value) <= (long double)INT64_MAX)
		return (MetricValue){ metric, llroundl(value) };
	profile_mark_overflow(profile, metric);
	return (MetricValue){ metric, 0 };
}

static inline int64_t lane_time(long double ns)
{
	return llroundl(CLAMP(ns, 1, MAX_TIME_NS));
}
