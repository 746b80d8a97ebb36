#include "converter/import/shared/v8/times.h"

#include "converter/import/shared/interval.h"

static int compare_times(const void *left, const void *right)
{
	return COMPARE(*(const int64_t *)left, *(const int64_t *)right);
}

G_STATIC_ASSERT(offsetof(V8Sample, time_ns) == 0);

/* A delta is negative where V8's two queues of samples are merged out of order. */
static void add_up_deltas(V8Profile *v8)
{
	int64_t time_ns = v8->start_ns;

	for (guint i = 0; i < v8->samples->len; i++) {
		V8Sample *sample = &g_array_index(v8->samples, V8Sample, i);

		time_ns = sample->time_ns + (v8->is_nested ? 0 : time_ns);
		sample->time_ns = time_ns = CLAMP(time_ns, -MAX_TIME_NS / 4, MAX_TIME_NS / 2);
	}
	g_array_sort(v8->samples, compare_times);
}

/*
 * The file does not state it. On a busy machine most intervals hold a pause, so it is the middle of
 * the lowest cluster that has an eighth of them, or else the median.
 */
static int64_t find_period(const int64_t *sorted, guint count)
{
	guint cluster = MAX(count / 8, 8), first = 0, end = count;

	while (first + cluster < count &&
	       sorted[first + cluster] - sorted[first] > sorted[first] / 10)
		first++;
	if (first + cluster >= count)
		first = 0;
	else
		while (sorted[end - 1] - sorted[first] > sorted[first] / 2)
			end--;
	return sorted[(first + end - 1) / 2];
}

static int64_t usual_interval(const V8Profile *v8)
{
	const V8Sample *samples = (const V8Sample *)v8->samples->data;
	g_autoptr(GArray) intervals = g_array_new(FALSE, FALSE, sizeof(int64_t));

	for (guint i = 1; i < v8->samples->len; i++) {
		int64_t interval_ns = samples[i].time_ns - samples[i - 1].time_ns;

		if (interval_ns)
			g_array_append_val(intervals, interval_ns);
	}
	g_array_sort(intervals, compare_times);
	return intervals->len ? find_period((const int64_t *)intervals->data, intervals->len) : 0;
}

static int64_t mean_interval(const V8Profile *v8)
{
	int64_t count = v8->samples->len ?: (int64_t)v8_profile_hits(v8);

	return count ? CLAMP(v8->end_ns - v8->start_ns, 0, MAX_TIME_NS / 4) / count : 0;
}

/* In a profile, 0 means that there is no time. */
static void make_times_positive(V8Profile *v8)
{
	int64_t shift_ns = MAX(1 - v8->start_ns, 0);

	for (guint i = 0; i < v8->samples->len; i++)
		g_array_index(v8->samples, V8Sample, i).time_ns += shift_ns;
	v8->start_ns += shift_ns;
	v8->end_ns += shift_ns;
}

int64_t v8_times_settle(V8Profile *v8)
{
	int64_t period_ns = 0;

	if (v8->timed_samples) {
		g_array_set_size(v8->samples, v8->timed_samples);
		add_up_deltas(v8);
		period_ns = usual_interval(v8);
	}
	period_ns = period_ns ?: mean_interval(v8);
	V8Sample *samples = (V8Sample *)v8->samples->data;

	for (guint i = 0; !v8->timed_samples && i < v8->samples->len; i++)
		samples[i].time_ns = v8->start_ns + i * period_ns;
	if (v8->samples->len) {
		int64_t last_ns = samples[v8->samples->len - 1].time_ns;

		v8->start_ns = samples[0].time_ns;
		if (v8->end_ns < last_ns || v8->end_ns - last_ns > period_ns)
			v8->end_ns = last_ns + MIN(period_ns, MAX_TIME_NS / 4);
	}
	make_times_positive(v8);
	return period_ns;
}
