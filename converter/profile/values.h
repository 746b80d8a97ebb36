/* What a format has to know of a metric's values before it adds them up. */
#pragma once

#include "converter/profile/profile.h"

/* Fails unless every sum of the values fits in 63 bits. */
bool values_check_sums(const Profile *profile, MetricId metric, GError **error);

/* The same, and fails on a negative value, which `format` cannot show. */
bool values_check_costs(const Profile *profile, MetricId metric, const char *format,
                        GError **error);

bool values_are_nanoseconds(const Profile *profile, MetricId metric);

/* The mean bytes that a sample of a trace's heap stands for. At least 1. */
int64_t values_heap_period(const Profile *profile);

static inline uint64_t magnitude(int64_t value)
{
	return value < 0 ? -(uint64_t)value : (uint64_t)value;
}

/* The larger one first. */
static inline int compare_magnitudes(int64_t a, int64_t b)
{
	return (magnitude(a) < magnitude(b)) - (magnitude(a) > magnitude(b));
}
