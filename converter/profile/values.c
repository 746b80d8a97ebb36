#include "converter/profile/values.h"

#include "common/base/error.h"

bool values_check_sums(const Profile *profile, MetricId metric, GError **error)
{
	int64_t gains = 0, losses = 0;

	for (SampleId sample = 1; sample <= profile->samples.count; sample++) {
		int64_t value = profile_value(profile, sample, metric);
		int64_t *sum = value < 0 ? &losses : &gains;

		if (__builtin_add_overflow(*sum, value, sum))
			return fail(
				error, ERROR_LIMIT,
				"the values of '%s' add up to more than 2^63; convert fewer inputs "
				"at once, or select a part",
				profile_metric_name(profile, metric));
	}
	return true;
}

bool values_check_costs(const Profile *profile, MetricId metric, const char *format, GError **error)
{
	for (SampleId sample = 1; sample <= profile->samples.count; sample++)
		if (profile_value(profile, sample, metric) < 0)
			return fail(
				error, ERROR_UNSUPPORTED,
				"'%s' has negative values, which %s cannot show; write pprof or "
				"folded stacks",
				profile_metric_name(profile, metric), format);
	return values_check_sums(profile, metric, error);
}

bool values_are_nanoseconds(const Profile *profile, MetricId metric)
{
	return profile_metric(profile, metric)->unit_kind == UNIT_NANOSECONDS;
}

int64_t values_heap_period(const Profile *profile)
{
	double bytes = 0, samples = 0;

	for (MetricTopic topic = TOPIC_ALLOCATED; topic <= TOPIC_HELD; topic++) {
		MetricId metric = profile_topic_metric(profile, topic, UNIT_BYTES);

		if (metric == NO_METRIC)
			continue;
		g_autofree int64_t *counts =
			quality_samples_of(&profile->quality, profile_metric(profile, metric)->name,
		                           profile->samples.count);

		bytes += (double)profile_total(profile, metric);
		for (SampleId id = 1; id <= profile->samples.count; id++)
			samples += (double)counts[id];
	}
	return (int64_t)CLAMP(bytes / MAX(samples, 1), 1, 0x1p62);
}
