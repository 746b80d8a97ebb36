#include "converter/diff/wander.h"

#include <math.h>

#include "converter/diff/votes.h"
#include "converter/profile/timeline.h"

enum { SLICE_COUNT = 12, LEAST_SLICES = 4 };
/* So few slices often scatter twice as much as sampling explains, by chance. */
#define SAMPLING_ALLOWANCE 2

typedef struct {
	double costs[SLICE_COUNT];
	double mean; /* of the slices within its phases */
	int slice_count;
} History;

static History *cut_into_slices(const Profile *profile, MetricId metric)
{
	const Timeline *timeline = profile->timeline;
	History *histories = g_new0(History, profile->functions.count + 1);
	int64_t first_ns = INT64_MAX, last_ns = 0;

	for (guint i = 0; i < timeline->rows->len; i++) {
		first_ns = MIN(first_ns, timeline_row(timeline, i).end_ns);
		last_ns = MAX(last_ns, timeline_row(timeline, i).end_ns);
	}
	for (guint i = 0; i < timeline->rows->len; i++) {
		TimelineRow row = timeline_row(timeline, i);
		StackNode leaf = profile_stack(profile, profile_sample(profile, row.sample).stack);
		int slice =
			(int)((row.end_ns - first_ns) / ((last_ns - first_ns) / SLICE_COUNT + 1));

		histories[profile_frame(profile, leaf.frame).function].costs[slice] +=
			(double)timeline_value(timeline, i, metric);
	}
	return histories;
}

/* That a function begins and ends with a phase of the program is no noise. */
static bool is_within_phase(const History *history, int slice)
{
	return history->costs[MAX(slice - 1, 0)] > 0 && history->costs[slice] > 0 &&
	       history->costs[MIN(slice + 1, SLICE_COUNT - 1)] > 0;
}

static void find_mean(History *history)
{
	for (int slice = 0; slice < SLICE_COUNT; slice++)
		if (is_within_phase(history, slice))
			history->mean +=
				(history->costs[slice] - history->mean) / ++history->slice_count;
}

/* How busy the slice was for the typical function, so that one that wanders moves no other. */
static double pace_of(const History *histories, uint32_t count, int slice)
{
	g_autoptr(GArray) votes = g_array_new(FALSE, FALSE, sizeof(Vote));

	for (const History *history = histories; history < histories + count; history++)
		if (is_within_phase(history, slice))
			g_array_append_vals(
				votes,
				&(Vote){ history->costs[slice] / history->mean, history->mean }, 1);
	return votes->len ? votes_median(votes) : 1;
}

static double wander_of(const History *history, const double *paces, double quantum)
{
	double sum = 0, squares = 0, sampling = 0, count = history->slice_count;

	if (history->slice_count < LEAST_SLICES)
		return 0;
	for (int slice = 0; slice < SLICE_COUNT; slice++) {
		if (!is_within_phase(history, slice))
			continue;
		sum += history->costs[slice] / paces[slice];
		squares += pow(history->costs[slice] / paces[slice], 2);
		sampling += quantum / (history->mean * paces[slice]) / count;
	}
	double variance = (squares - sum * sum / count) / (count - 1) / pow(sum / count, 2);
	return fmax(variance - SAMPLING_ALLOWANCE * sampling, 0);
}

double *diff_measure_wander(const Profile *profile, MetricId metric, double quantum)
{
	uint32_t count = profile->functions.count + 1;
	g_autofree History *histories = cut_into_slices(profile, metric);
	double *variances = g_new(double, count);
	double paces[SLICE_COUNT];

	for (FunctionId id = 0; id < count; id++)
		find_mean(&histories[id]);
	for (int slice = 0; slice < SLICE_COUNT; slice++)
		paces[slice] = pace_of(histories, count, slice);
	for (FunctionId id = 0; id < count; id++)
		variances[id] = wander_of(&histories[id], paces, quantum);
	return variances;
}
