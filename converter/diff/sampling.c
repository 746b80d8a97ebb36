#include "converter/diff/sampling.h"

#include <math.h>

#include "converter/profile/timeline.h"

/* Where many stacks have many different, vast numbers of "samples", those are sums of periods. */
enum { MANY_STACKS = 20, MANY_VALUES = 8, LEAST_PERIOD = 50000 };

static double *of_equal_samples(const Profile *profile, MetricId metric, double weight)
{
	double *variances = g_new0(double, profile->samples.count + 1);

	for (SampleId id = 1; id <= profile->samples.count; id++)
		variances[id] = weight * (double)profile_value(profile, id, metric);
	return variances;
}

static double variance_of_sum(int64_t sum, int64_t count)
{
	return pow((double)sum, 2) / (double)MAX(count, 1);
}

/* The timeline has single samples, whose weights may differ within one stack. */
static double *of_weighted_samples(const Profile *profile, MetricId metric, MetricId count)
{
	const Timeline *timeline = profile->timeline;
	double *variances = g_new0(double, profile->samples.count + 1);

	for (guint i = 0; timeline && i < timeline->rows->len; i++)
		variances[timeline_row(timeline, i).sample] += variance_of_sum(
			timeline_value(timeline, i, metric), timeline_value(timeline, i, count));
	for (SampleId id = 1; id <= profile->samples.count; id++)
		if (variances[id] == 0)
			variances[id] = variance_of_sum(profile_value(profile, id, metric),
			                                profile_value(profile, id, count));
	return variances;
}

static MetricId find_partner(const Profile *profile, MetricId metric, UnitKind unit)
{
	g_autofree char *name = metric_heap_partner(profile_metric_name(profile, metric), unit);

	return profile_find_metric(profile, name);
}

/* An object is sampled by a chance that grows with its size, and then stands for 1 / chance. */
static double *of_heap(const Profile *profile, MetricId metric)
{
	MetricId space = find_partner(profile, metric, UNIT_BYTES);
	MetricId objects = find_partner(profile, metric, UNIT_COUNT);

	if (space == NO_METRIC || objects == NO_METRIC)
		return of_equal_samples(profile, metric, (double)profile->period_bytes);
	double *variances = g_new0(double, profile->samples.count + 1);
	for (SampleId id = 1; id <= profile->samples.count; id++) {
		int64_t count = MAX(profile_value(profile, id, objects), 1);
		double size = (double)MAX(profile_value(profile, id, space), count) / (double)count;
		double chance = -expm1(-size / (double)profile->period_bytes);

		variances[id] = variance_of_sum(profile_value(profile, id, metric), count) *
		                (1 - chance) / chance;
	}
	return variances;
}

/* A trace says how many of a stack's objects were drawn. If that is all of them, there is no error.
 */
static double *of_traced_heap(const Profile *profile, MetricId metric)
{
	const Metric *own = profile_metric(profile, metric);
	MetricId objects = profile_topic_metric(profile, own->topic, UNIT_COUNT);
	g_autofree int64_t *drawn =
		quality_samples_of(&profile->quality, own->name, profile->samples.count);
	double *variances = g_new0(double, profile->samples.count + 1);

	for (SampleId id = 1; id <= profile->samples.count; id++) {
		int64_t all = objects == NO_METRIC ? 0 : profile_value(profile, id, objects);
		double share = all ? fmin((double)drawn[id] / (double)all, 1) : 0;

		variances[id] = variance_of_sum(profile_value(profile, id, metric), drawn[id]) *
		                (1 - share);
	}
	return variances;
}

static int compare_values(const void *left, const void *right)
{
	const int64_t *a = left, *b = right;

	return (*a > *b) - (*a < *b);
}

/* Folded stacks do not say what they count. Most stacks of a real profile have one sample. */
static double guess_weight(const Profile *profile, MetricId metric)
{
	g_autoptr(GArray) values = g_array_new(FALSE, FALSE, sizeof(int64_t));

	for (SampleId id = 1; id <= profile->samples.count; id++)
		if (profile_value(profile, id, metric) > 0)
			g_array_append_vals(values,
			                    &(int64_t){ profile_value(profile, id, metric) }, 1);
	if (values->len < MANY_STACKS)
		return 1;
	g_array_sort(values, compare_values);
	int64_t small = g_array_index(values, int64_t, values->len / 4);
	guint distinct = 1;
	for (guint i = 1; i < values->len; i++)
		distinct +=
			g_array_index(values, int64_t, i) != g_array_index(values, int64_t, i - 1);
	return small >= LEAST_PERIOD && distinct >= MANY_VALUES ? (double)small : 1;
}

double *diff_sampling_variances(const Profile *profile, MetricId metric)
{
	MetricRole role = profile_metric(profile, metric)->role;
	MetricId count = profile_role_metric(profile, METRIC_SAMPLES);

	if (role == METRIC_CALLS)
		return NULL;
	if (profile_metric_is_heap(profile, metric))
		return of_traced_heap(profile, metric);
	if (profile->period_bytes > 1 && count == NO_METRIC)
		return of_heap(profile, metric);
	/* Waits are timed, not sampled, but no two runs wait alike. */
	if (profile->period_ns && (role == METRIC_WAIT || role == METRIC_WALL))
		return of_equal_samples(profile, metric, (double)profile->period_ns);
	if (count == NO_METRIC)
		count = profile_role_metric(profile, METRIC_CONTENTIONS);
	if (count == NO_METRIC)
		return NULL;
	if (metric != count)
		return of_weighted_samples(profile, metric, count);
	return of_equal_samples(profile, metric,
	                        !profile->timeline || profile->timeline->rows->len
	                                ? 1
	                                : guess_weight(profile, metric));
}
