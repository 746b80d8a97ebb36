#include "converter/commands/diff_statistics.h"

#include <math.h>

#include "converter/commands/diff_costs.h"

/* The chance that two runs of one program get any mark, over all the functions together. */
#define FALSE_ALARM_RATE 0.02
/* Caches, clock speed and neighbours move a function's cost by this share, however long the run. */
#define LEAST_SPREAD 0.02
#define MOST_SPREAD 0.5
#define NORMAL_QUARTILE 0.6745
/* A function is left out of the scale if it is this many standard deviations from the others. */
#define STEADY_DEVIATIONS 2.5

enum {
	SAMPLES_TO_VOTE = 20, /* on the scale and the spread */
	VOTERS_FOR_SCALE = 3,
	VOTERS_FOR_SPREAD = 8,
	SAMPLES_TO_TEST = 5, /* fewer can never stand out, so they are not a comparison */
};

typedef struct {
	double value;
	double weight;
} Vote;

typedef struct {
	Difference *difference;
	DiffCosts *costs;
	bool *is_steady;    /* by row: the scale rests on it */
	double steady_cost; /* of all those; 0 if the scale is not taken from the samples */
} Study;

static int compare_votes(const void *left, const void *right)
{
	const Vote *a = left, *b = right;

	return (a->value > b->value) - (a->value < b->value);
}

static double weighted_median(GArray *votes)
{
	const Vote *vote = (const Vote *)votes->data;
	double remaining = 0;

	g_array_sort(votes, compare_votes);
	for (guint i = 0; i < votes->len; i++)
		remaining += vote[i].weight / 2;
	for (guint i = 1; i < votes->len && remaining > vote->weight; i++)
		remaining -= vote++->weight;
	return vote->value;
}

static double *scale_of(const Study *study)
{
	return &study->difference->scales[study->difference->shown];
}

static double own_before(const Study *study, uint32_t row)
{
	return *scale_of(study) * (double)study->costs->before[row].self;
}

static double own_after(const Study *study, uint32_t row)
{
	return (double)study->costs->after[row].self;
}

static double own_expected(const Study *study, uint32_t row)
{
	return difference_expected(study->difference, own_before(study, row),
	                           own_after(study, row));
}

static bool has_samples(const Study *study, double cost, int count)
{
	return cost > 0 && 2 * cost >= count * difference_sampling_variance(study->difference, 1);
}

static double own_variance(const Study *study, uint32_t row)
{
	double cost = own_expected(study, row);

	return difference_sampling_variance(study->difference, cost) +
	       pow(study->difference->spread * cost, 2);
}

static bool may_vote(const Study *study, uint32_t row)
{
	return own_before(study, row) > 0 && own_after(study, row) > 0 &&
	       has_samples(study, own_expected(study, row), SAMPLES_TO_VOTE);
}

/* A vote weighs by its precision, which the spread caps, so one large function has no majority. */
static bool scale_by_typical_function(Study *study)
{
	g_autoptr(GArray) ratios = g_array_new(FALSE, FALSE, sizeof(Vote));

	for (uint32_t row = 1; row <= study->costs->row_count; row++)
		if (may_vote(study, row))
			g_array_append_vals(ratios,
			                    &(Vote){ own_after(study, row) / own_before(study, row),
			                             own_expected(study, row) /
			                                     sqrt(own_variance(study, row)) },
			                    1);
	if (ratios->len < VOTERS_FOR_SCALE)
		return false;
	*scale_of(study) *= weighted_median(ratios);
	return true;
}

/* Most functions did not change, so how far they scatter beyond sampling is the runs' own noise. */
static void estimate_spread(Study *study)
{
	g_autoptr(GArray) spreads = g_array_new(FALSE, FALSE, sizeof(Vote));

	for (uint32_t row = 1; row <= study->costs->row_count; row++) {
		if (!may_vote(study, row))
			continue;
		double cost = own_expected(study, row);
		double sampling = difference_sampling_variance(study->difference, cost);
		double excess =
			pow((own_after(study, row) - own_before(study, row)) / NORMAL_QUARTILE, 2) -
			sampling;
		Vote vote = { sqrt(fmax(excess, 0)) / cost, cost / sqrt(own_variance(study, row)) };

		g_array_append_val(spreads, vote);
	}
	if (spreads->len >= VOTERS_FOR_SPREAD)
		study->difference->spread =
			fmin(fmax(weighted_median(spreads), LEAST_SPREAD), MOST_SPREAD);
}

static void scale_by_steady_functions(Study *study, bool all_are_steady)
{
	double before = 0, after = 0;

	for (uint32_t row = 0; row <= study->costs->row_count; row++) {
		double change = fabs(own_after(study, row) - own_before(study, row));

		study->is_steady[row] =
			all_are_steady ||
			change <= STEADY_DEVIATIONS * sqrt(own_variance(study, row));
		before += study->is_steady[row] ? (double)study->costs->before[row].self : 0;
		after += study->is_steady[row] ? own_after(study, row) : 0;
	}
	*scale_of(study) = after / before;
	study->steady_cost = after;
}

/* Bonferroni's correction: the two tails beyond the result hold one comparison's part of the rate.
 */
static double find_threshold(const Study *study)
{
	double comparisons = 0, deviations = 0;

	for (uint32_t row = 1; row <= study->costs->row_count; row++) {
		Cost before = study->costs->before[row], after = study->costs->after[row];
		double total = (*scale_of(study) * (double)before.total + (double)after.total) / 2;

		comparisons += has_samples(study, own_expected(study, row), SAMPLES_TO_TEST);
		if (before.total != before.self || after.total != after.self)
			comparisons += has_samples(study, total, SAMPLES_TO_TEST);
	}
	while (erfc(deviations / M_SQRT2) * fmax(comparisons, 1) > FALSE_ALARM_RATE)
		deviations += 0.01;
	return deviations;
}

/*
 * `steady` is the part of the cost that the scale was taken from. The scale follows that part's
 * chance moves, which hides some of them, and passes on those of all other steady code.
 */
static Change weigh(const Study *study, int64_t raw_before, int64_t raw_after, double steady)
{
	const Difference *difference = study->difference;
	double before = *scale_of(study) * (double)raw_before, after = (double)raw_after;
	double cost = difference_expected(difference, before, after);
	double followed = study->steady_cost ? cost / study->steady_cost : 0;

	steady = fmin(steady, fmin(cost, study->steady_cost));
	double sampled = pow(1 - followed, 2) * steady + (cost - steady) +
	                 pow(followed, 2) * (study->steady_cost - steady);
	double exposed = cost - followed * steady;
	return difference_weigh(difference, before, after,
	                        difference_sampling_variance(difference, sampled) +
	                                pow(difference->spread * exposed, 2));
}

static double size_of(Change change)
{
	return fabs(change.after - change.before);
}

typedef enum { OWN_CHANGE, CHANGE_IN_CALLEES, NO_CHANGE } Rank;

static Rank rank_of(const FunctionChange *row)
{
	return row->self.verdict ? OWN_CHANGE : row->total.verdict ? CHANGE_IN_CALLEES : NO_CHANGE;
}

/* Within noise, a change counts less one standard deviation, or large functions would lead. */
static double score_of(const FunctionChange *row, const Difference *difference)
{
	if (row->self.verdict)
		return size_of(row->self);
	if (row->total.verdict)
		return size_of(row->total) / row->total.noise;
	double excess = size_of(row->self) - row->self.noise / difference->threshold;
	return excess > 0 ? excess : -1 / (1 + row->self.before + row->self.after);
}

static int compare_changes(const void *left, const void *right, void *difference)
{
	const FunctionChange *a = left, *b = right;
	double first = score_of(a, difference), second = score_of(b, difference);

	if (rank_of(a) != rank_of(b))
		return (int)rank_of(a) - (int)rank_of(b);
	if (fabs(first - second) > 1e-9 * fabs(first))
		return first > second ? -1 : 1;
	return (b->total.after > b->total.before) - (a->total.after > a->total.before);
}

static void list_changes(const Study *study)
{
	Difference *difference = study->difference;
	const DiffCosts *costs = study->costs;
	g_autofree Cost *steady = diff_costs_of_leaves(costs, study->is_steady);

	difference->changes = g_array_new(FALSE, FALSE, sizeof(FunctionChange));
	/* Callees first: of a chain that changed as one, the innermost is nearest to the cause. */
	for (uint32_t row = costs->row_count; row > 0; row--) {
		Cost before = costs->before[row], after = costs->after[row];
		FunctionChange change = {
			.function = costs->functions[row],
			.self = weigh(study, before.self, after.self, (double)steady[row].self),
			.total = weigh(study, before.total, after.total, (double)steady[row].total),
		};

		difference->changed_count += rank_of(&change) != NO_CHANGE;
		if (before.total || after.total)
			g_array_append_val(difference->changes, change);
	}
	g_array_sort_with_data(difference->changes, compare_changes, difference);
}

void diff_measure(const Profile *profile, Normalization normalization, double period_ratio,
                  Difference *difference)
{
	g_autoptr(DiffCosts) costs = diff_costs_new(profile, difference);
	g_autofree bool *is_steady = g_new0(bool, costs->row_count + 1);
	Study study = { difference, costs, is_steady, 0 };
	MetricId samples = profile_find_metric(profile, "samples");
	double rate_factor = difference->shown == samples ? period_ratio : 1;

	difference->scales = g_new(double, difference->metric_count);
	difference->spread = LEAST_SPREAD;
	if (normalization == NORMALIZE_NONE)
		*scale_of(&study) = rate_factor;
	else if (normalization == NORMALIZE_DURATION)
		*scale_of(&study) = rate_factor * (double)difference->after.duration_ns /
		                    (double)difference->before.duration_ns;
	else
		*scale_of(&study) =
			(double)difference->after.total / (double)difference->before.total;

	/* The spread is the scatter around the typical function, whatever the scale is to be. */
	double chosen = *scale_of(&study);
	bool has_typical = scale_by_typical_function(&study);
	estimate_spread(&study);
	if (normalization <= NORMALIZE_TOTAL)
		scale_by_steady_functions(&study, normalization == NORMALIZE_TOTAL || !has_typical);
	else
		*scale_of(&study) = chosen;

	double length = *scale_of(&study) / rate_factor;
	for (MetricId id = 0; id < difference->metric_count; id++)
		difference->scales[id] = id == samples ? length * period_ratio : length;
	difference->threshold = find_threshold(&study);
	list_changes(&study);
}
