#include "converter/diff/statistics.h"

#include <math.h>

#include "converter/diff/costs.h"
#include "converter/diff/votes.h"

/* The chance that two runs of one program get any mark, over all the functions together. */
#define FALSE_ALARM_RATE 0.02
/* Caches, clock speed and neighbours move a function's cost by this share, however long the run. */
#define LEAST_SPREAD 0.015
#define MOST_SPREAD 0.5
#define SPREAD_MARGIN 1.2 /* for the error of its estimate */
/* A squared deviation counts up to the first figure. For normal noise the mean is the second. */
#define CLIPPED_SQUARE 4.0
#define CLIPPED_MEAN 0.92
/* A function is left out of the scale if it is this many standard deviations from the others. */
#define STEADY_DEVIATIONS 2.5
#define NEARLY_ALL 0.95
/* Of two functions alone, one gains what the other loses. The slower is then the one sought. */
#define SLOWER_BONUS 1.1
/* A total repeats the changes of its callees, which should come before it. */
#define TOTAL_DISCOUNT 0.75

enum {
	SAMPLES_TO_VOTE = 20, /* on the scale and the spread */
	VOTERS_FOR_SCALE = 3,
	VOTERS_FOR_SPREAD = 8,
};

typedef struct {
	Difference *difference;
	DiffCosts *costs;
	double *steadiness;   /* by row, from 0 to 1: how much of it the scale rests on */
	double steady_cost;   /* of all that; 0 if the scale is not taken from the samples */
	double steady_wander; /* its variance */
} Study;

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

static bool has_samples_to_vote(const Study *study, double cost)
{
	return cost > 0 &&
	       2 * cost >= SAMPLES_TO_VOTE * difference_sampling_variance(study->difference, 1);
}

static double own_wander(const Study *study, uint32_t row)
{
	return pow(study->costs->wander[row] * own_expected(study, row), 2);
}

static double own_variance(const Study *study, uint32_t row)
{
	double cost = own_expected(study, row);

	return difference_sampling_variance(study->difference, cost) +
	       pow(study->difference->spread * cost, 2) + own_wander(study, row);
}

static bool may_vote(const Study *study, uint32_t row)
{
	return own_before(study, row) > 0 && own_after(study, row) > 0 &&
	       has_samples_to_vote(study, own_expected(study, row));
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
	*scale_of(study) *= votes_median(ratios);
	return true;
}

/* Whether the functions, less the one that is furthest out, scatter more than the spread says. */
static bool spread_is_too_small(const Study *study)
{
	double excess = 0, largest = 0;
	guint voters = 0;

	for (uint32_t row = 1; row <= study->costs->row_count; row++) {
		if (!may_vote(study, row))
			continue;
		double variance = own_variance(study, row);
		double square = pow(own_after(study, row) - own_before(study, row), 2) / variance;
		/* Where sampling makes most of the noise, a function says little about the rest. */
		double weight =
			pow(study->difference->spread * own_expected(study, row), 2) / variance;
		double term = weight * weight * (fmin(square, CLIPPED_SQUARE) - CLIPPED_MEAN);

		excess += term;
		largest = fmax(largest, term);
		voters++;
	}
	return voters >= VOTERS_FOR_SPREAD && excess > largest;
}

/* Most functions did not change, so how far they scatter is the runs' own noise. */
static void estimate_spread(Study *study)
{
	double *spread = &study->difference->spread;

	while (*spread < MOST_SPREAD && spread_is_too_small(study))
		*spread *= 1.1;
	if (*spread > LEAST_SPREAD)
		*spread *= SPREAD_MARGIN;
}

static double steadiness_of(const Study *study, uint32_t row)
{
	double variance = own_variance(study, row);

	if (fabs(own_after(study, row) - own_before(study, row)) >
	    STEADY_DEVIATIONS * sqrt(variance))
		return 0;
	return variance > 0 ? 1 - own_wander(study, row) / variance : 1;
}

static void scale_by_steady_functions(Study *study, bool all_are_steady)
{
	double before = 0;

	for (uint32_t row = 0; row <= study->costs->row_count; row++) {
		double part = study->steadiness[row] =
			all_are_steady ? 1 : steadiness_of(study, row);

		before += part * (double)study->costs->before[row].self;
		study->steady_cost += part * own_after(study, row);
		study->steady_wander += part * part * own_wander(study, row);
	}
	*scale_of(study) = study->steady_cost / before;
}

/* What is too small on both sides ever to be marked is not a comparison. */
static bool may_stand_out(const Study *study, int64_t before, int64_t after)
{
	return fmax(*scale_of(study) * (double)before, (double)after) >
	       difference_least_noise(study->difference);
}

/*
 * Bonferroni's correction: the two tails beyond the result hold one comparison's part of the rate.
 */
static double find_threshold(const Study *study)
{
	double comparisons = 0, deviations = 0;

	for (uint32_t row = 1; row <= study->costs->row_count; row++) {
		Cost before = study->costs->before[row], after = study->costs->after[row];

		comparisons += may_stand_out(study, before.self, after.self);
		if (before.total != before.self || after.total != after.self)
			comparisons += may_stand_out(study, before.total, after.total);
	}
	while (erfc(deviations / M_SQRT2) * fmax(comparisons, 1) > FALSE_ALARM_RATE)
		deviations += 0.01;
	return deviations;
}

/*
 * `steady` is the part of the cost that the scale was taken from. The scale follows that part's
 * chance moves, which hides some of them, and passes on those of all other steady code.
 * `wander` is a standard deviation of AFTER's cost.
 */
static Change weigh(const Study *study, int64_t raw_before, int64_t raw_after, double steady,
                    double wander)
{
	const Difference *difference = study->difference;
	double before = *scale_of(study) * (double)raw_before, after = (double)raw_after;
	double cost = difference_expected(difference, before, after);
	double followed = study->steady_cost ? cost / study->steady_cost : 0;

	steady = fmin(steady, fmin(cost, study->steady_cost));
	double sampled = pow(1 - followed, 2) * steady + (cost - steady) +
	                 pow(followed, 2) * (study->steady_cost - steady);
	double exposed = cost - followed * steady;
	double variance = difference_sampling_variance(difference, sampled) +
	                  pow(difference->spread * exposed, 2);

	if (after > 0)
		variance += pow(wander * cost / after, 2);
	return difference_weigh(difference, before, after,
	                        variance + followed * followed * study->steady_wander);
}

static double size_of(Change change)
{
	return fabs(change.after - change.before);
}

static double importance_of(Change change)
{
	return size_of(change) * (change.after > change.before ? SLOWER_BONUS : 1);
}

typedef enum { OWN_CHANGE, CHANGE_IN_CALLEES, NO_CHANGE } Rank;

static Rank rank_of(const FunctionChange *row)
{
	return row->self.verdict ? OWN_CHANGE : row->total.verdict ? CHANGE_IN_CALLEES : NO_CHANGE;
}

static double part_of_noise(Change change)
{
	return change.noise > 0 ? importance_of(change) / change.noise : 0;
}

/*
 * Within noise, a change counts by how near it comes to a mark. By size, large and restless
 * functions would lead, and by standard deviations a stray sample or two would.
 */
static double score_of(const FunctionChange *row)
{
	if (row->self.verdict)
		return importance_of(row->self);
	if (row->total.verdict)
		return part_of_noise(row->total);
	return fmax(part_of_noise(row->self), TOTAL_DISCOUNT * part_of_noise(row->total));
}

static int compare_changes(const void *left, const void *right)
{
	const FunctionChange *a = left, *b = right;
	double first = score_of(a), second = score_of(b);

	if (rank_of(a) != rank_of(b))
		return (int)rank_of(a) - (int)rank_of(b);
	return (first < second) - (first > second);
}

static void list_changes(const Study *study)
{
	Difference *difference = study->difference;
	const DiffCosts *costs = study->costs;
	g_autofree Cost *steady = diff_costs_weighted(costs, study->steadiness);
	g_autofree Cost *wander = diff_costs_weighted(costs, costs->wander);

	difference->changes = g_array_new(FALSE, FALSE, sizeof(FunctionChange));
	/* Callees first: of a chain that changed as one, the innermost is nearest to the cause. */
	for (uint32_t row = costs->row_count; row > 0; row--) {
		Cost before = costs->before[row], after = costs->after[row];
		FunctionChange change = {
			.function = costs->functions[row],
			.self = weigh(study, before.self, after.self, (double)steady[row].self,
			              (double)wander[row].self),
			.total = weigh(study, before.total, after.total, (double)steady[row].total,
			               (double)wander[row].total),
		};

		/*
		 * The total of a function such as main only repeats what was left out of the scale.
		 */
		if ((double)steady[row].total > NEARLY_ALL * study->steady_cost)
			change.total =
				difference_weigh(difference, change.total.before,
			                         change.total.after, pow(size_of(change.total), 2));
		difference->changed_count += rank_of(&change) != NO_CHANGE;
		if (before.total || after.total)
			g_array_append_val(difference->changes, change);
	}
	g_array_sort(difference->changes, compare_changes);
}

void diff_measure(const Profile *profile, const GArray *wander, Normalization normalization,
                  double period_ratio, Difference *difference)
{
	g_autoptr(DiffCosts) costs = diff_costs_new(profile, wander, difference);
	g_autofree double *steadiness = g_new0(double, costs->row_count + 1);
	Study study = { difference, costs, steadiness, 0, 0 };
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
