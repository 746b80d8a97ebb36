/* What importers of exact times share. */
#pragma once

#include "converter/profile/profile.h"

/* Times are below this, so that no difference overflows. It is in the year 2116. */
#define MAX_TIME_NS (INT64_MAX / 2)

/* For sorting, where a difference could overflow. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

typedef struct {
	int64_t from_ns;
	int64_t to_ns;
} Interval;

/* Keeps the part in the selected time. False if there is none. */
static inline bool interval_select(Interval *interval, const Selection *selection)
{
	interval->from_ns = MAX(interval->from_ns, selection->from_ns);
	interval->to_ns = MIN(interval->to_ns, selection->to_ns);
	return interval->from_ns < interval->to_ns;
}

/* For an interval that interval_select() kept. */
static inline void interval_observe(Profile *profile, Interval interval, Observation observation)
{
	observation.time_ns = MIN(interval.to_ns, profile->selection.to_ns - 1);
	observation.duration_ns = observation.time_ns - interval.from_ns;
	profile_observe(profile, &observation);
}
