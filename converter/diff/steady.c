#include "converter/diff/steady.h"

#include <math.h>

#include "converter/diff/noise.h"

enum { SAMPLES_TO_VOTE = 20, LEAST_VOTERS = 3 };
#define USUAL_SPREAD 0.015
/* A function is left out if it is this many standard deviations from the median. */
#define STEADY_DEVIATIONS 2.5

typedef struct {
	Pair cost;
	double log_ratio;
	double deviation;
} Vote;

static int compare_votes(const void *left, const void *right)
{
	const Vote *a = left, *b = right;

	return (a->log_ratio > b->log_ratio) - (a->log_ratio < b->log_ratio);
}

static GArray *list_votes(const Study *study)
{
	g_autoptr(Noise) noise = noise_new(study, 0, NULL);
	GArray *votes = g_array_new(FALSE, FALSE, sizeof(Vote));

	for (uint32_t row = 1; row < study->tree->row_count; row++) {
		Pair cost = study->costs[row].parts[PART_SELF];

		if (cost.of[BEFORE] <= 0 || cost.of[AFTER] <= 0)
			continue;
		double variance = noise->weights.of[BEFORE] / cost.of[BEFORE] +
		                  noise->weights.of[AFTER] / cost.of[AFTER];
		Vote vote = { cost, log(cost.of[AFTER] / cost.of[BEFORE]),
			      sqrt(variance + USUAL_SPREAD * USUAL_SPREAD) };

		if (variance <= 2.0 / SAMPLES_TO_VOTE)
			g_array_append_val(votes, vote);
	}
	g_array_sort(votes, compare_votes);
	return votes;
}

/* A vote weighs by its precision, which the spread caps, so one large function has no majority. */
static double find_median(const Vote *vote, guint count)
{
	double remaining = 0;

	for (guint i = 0; i < count; i++)
		remaining += 1 / vote[i].deviation / 2;
	for (guint i = 1; i < count && remaining > 1 / vote->deviation; i++)
		remaining -= 1 / vote++->deviation;
	return vote->log_ratio;
}

double diff_steady_ratio(const Study *study)
{
	g_autoptr(GArray) list = list_votes(study);
	const Vote *votes = (const Vote *)list->data;
	Pair steady = { 0 };

	if (list->len < LEAST_VOTERS)
		return 0;
	double median = find_median(votes, list->len);
	for (guint i = 0; i < list->len; i++)
		if (fabs(votes[i].log_ratio - median) <= STEADY_DEVIATIONS * votes[i].deviation)
			pair_add(&steady, votes[i].cost);
	return steady.of[AFTER] / steady.of[BEFORE];
}
