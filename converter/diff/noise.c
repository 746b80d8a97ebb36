/*
 * A function's noise never grows faster than its change: each term follows the square root of the
 * higher cost at most, and what is measured is taken from the cheaper side or from other code.
 */
#include "converter/diff/noise.h"

#include <math.h>

#include "converter/diff/sampling.h"
#include "converter/diff/spread.h"
#include "converter/diff/unrest.h"

/* The chance that two runs of one program get any mark, over all the functions together. */
#define FALSE_ALARM_RATE 0.01
#define LEAST_COMPARISONS 10
/* Clock speed, neighbours and load move all of a run by this share: a standard deviation. */
#define LEAST_DRIFT 0.06
/* Of the whole profile. Bursts of interrupts and page faults come and go by less. */
#define SMALLEST_CHANGE 0.005
/* In a virtual machine, one page fault can take this long, and leaves no unrest to measure. */
#define LONGEST_STALL_NS 50e6
/* Hosts cannot reveal what they all share: a build's layout in memory, or the hour's load. */
#define SHARED_SPREAD 0.005
#define SHARED_DRIFT 0.02
#define SMALLEST_CHANGE_OF_FLEET 0.001

static bool add_variances(const Study *study, Side side, Pair *own)
{
	const StudySide *from = &study->sides[side];
	g_autofree double *variances = diff_sampling_variances(from->profile, from->metric);

	for (SampleId id = 1; variances && id <= from->profile->samples.count; id++)
		own[study_node(study, side, id)].of[side] +=
			pow(study_factor(study, side) * study_weight(study, side, id), 2) *
			variances[id];
	return variances != NULL;
}

static double least_of_sampled(const Noise *noise)
{
	Pair whole = study_whole(noise->study);
	double hosts = MIN(noise->study->sides[BEFORE].facts->hosts,
	                   noise->study->sides[AFTER].facts->hosts);
	double least = fmax(SMALLEST_CHANGE / sqrt(fmax(hosts, 1)), SMALLEST_CHANGE_OF_FLEET) *
	               fmin(whole.of[BEFORE], whole.of[AFTER]);

	for (Side side = BEFORE; side < SIDE_COUNT; side++) {
		const StudySide *from = &noise->study->sides[side];
		int64_t period_ns = from->profile->period_ns;

		if (period_ns && profile_metric(from->profile, from->metric)->topic == TOPIC_ANY)
			least = fmax(least, LONGEST_STALL_NS / (double)period_ns *
			                            noise->weights.of[side]);
	}
	return least;
}

/* A window of time can cut off one more call. */
static double least_of_exact(const Study *study)
{
	return study->scale.rule == RULE_AS_THEY_ARE ? 0 : fmax(study->scale.factor, 1);
}

/*
 * Bonferroni's correction: the two tails beyond the first threshold hold one comparison's part of
 * the rate. As in Benjamini and Hochberg's, each change that is found allows one more part.
 */
static void find_thresholds(Noise *noise)
{
	const Study *study = noise->study;
	double comparisons = 0, deviations = 0;

	for (uint32_t row = 1; row < study->tree->row_count; row++) {
		const Pair *parts = study->costs[row].parts;

		for (Part part = PART_SELF; part < PART_COUNT; part++)
			if (part == PART_SELF || pair_sum(parts[part]) > pair_sum(parts[PART_SELF]))
				comparisons += fmin(parts[part].of[BEFORE], parts[part].of[AFTER]) >
				               noise->least / 2;
	}
	for (int found = MOST_PRECEDENTS; found >= 0; found--) {
		while (erfc(deviations / M_SQRT2) * fmax(comparisons, LEAST_COMPARISONS) >
		       (found + 1) * FALSE_ALARM_RATE)
			deviations += 0.01;
		noise->thresholds[found] = deviations;
	}
}

/* Only changes that go the same way count, so that a regression makes nothing else look faster. */
static double threshold_of(const Noise *noise, Side low)
{
	return noise->thresholds[MIN(noise->precedents[low], MOST_PRECEDENTS)];
}

Noise *noise_new(const Study *study, uint32_t suspect_row, const HostCosts *hosts)
{
	g_autofree Pair *own = g_new0(Pair, study->tree->node_count);
	Noise *noise = g_new0(Noise, 1);
	bool before_is_sampled = add_variances(study, BEFORE, own);

	noise->study = study;
	noise->is_exact = !add_variances(study, AFTER, own) && !before_is_sampled && !hosts;
	if (noise->is_exact) {
		noise->least = least_of_exact(study);
		return noise;
	}
	noise->variances = diff_tree_costs(study->tree, own);
	for (Side side = BEFORE; side < SIDE_COUNT; side++)
		if (study_whole(study).of[side] > 0)
			noise->weights.of[side] = noise->variances[0].parts[PART_TOTAL].of[side] /
			                          study_whole(study).of[side];
	noise->least = least_of_sampled(noise);
	noise->unrest = diff_measure_unrest(study, noise->variances);
	noise->spread =
		hosts ? SHARED_SPREAD : diff_estimate_spread(study, noise->weights, suspect_row);
	noise->scatter = hosts ? scatter_measure(study, hosts, noise->variances) : NULL;
	find_thresholds(noise);
	return noise;
}

void noise_free(Noise *noise)
{
	if (!noise)
		return;
	g_free(noise->variances);
	g_free(noise->unrest);
	g_free(noise->scatter);
	g_free(noise);
}

/* What sampling gives the difference, if nothing has changed and its samples weigh as most do. */
static double sampling_variance(const Noise *noise, Pair cost)
{
	const double *weights = noise->weights.of;
	double mean = pair_sum(cost) / 2;

	/* The side with more samples knows best, but small counts have a long upper tail. */
	return fmax(mean * pair_sum(noise->weights),
	            cost.of[BEFORE] * weights[AFTER] + cost.of[AFTER] * weights[BEFORE]);
}

/* How heavy the row's samples are beside the others. */
static double heaviness(const Noise *noise, uint32_t row, Part part)
{
	Pair cost = noise->study->costs[row].parts[part];
	double usual = cost.of[BEFORE] * noise->weights.of[BEFORE] +
	               cost.of[AFTER] * noise->weights.of[AFTER];

	return usual > 0 ? pair_sum(noise->variances[row].parts[part]) / usual : 1;
}

/* Ticks that all hit a busy target count its time nearly exactly. Only its shares are by chance. */
static double chance_part(const Noise *noise, Pair cost, Side low)
{
	const Study *study = noise->study;

	if (study->scale.rule != RULE_AS_THEY_ARE || !study->is_time ||
	    !study->sides[BEFORE].facts->is_saturated || !study->sides[AFTER].facts->is_saturated)
		return 1;
	return fmax(1 - cost.of[low] / study_whole(study).of[low], 0);
}

double noise_of_whole(const Noise *noise)
{
	return sqrt(sampling_variance(noise, study_whole(noise->study)));
}

static double plain_variance(const Noise *noise, Pair cost)
{
	return sampling_variance(noise, cost) + pow(noise->spread, 2) * pair_product(cost);
}

/* Of a cost's change, and of that of the rest. */
typedef struct {
	double own;
	double rest;
} Variances;

/* What hosts add, as a share of the cost. */
static double scatter_of(const Noise *noise, uint32_t row, Part part, Side low)
{
	PartScatter scatter = noise->scatter[row].parts[part];

	return scatter.variance * scatter_stretch(scatter, threshold_of(noise, low));
}

/* Hosts tell how a cost varies against the rest. The smaller of the two has the larger part in it.
 */
static void add_scatter(const Noise *noise, uint32_t row, Part part, Pair cost, Pair rest,
                        Variances *variances)
{
	double scatter = scatter_of(noise, row, part, pair_rise(cost) >= 0 ? BEFORE : AFTER);
	double share = pair_sum(noise->study->costs[row].parts[part]) /
	               pair_sum(study_whole(noise->study));

	variances->own += scatter * (1 - share) * pow(pair_sum(cost) / 2, 2);
	variances->rest += scatter * share * pow(pair_sum(rest) / 2, 2);
}

/* A cost that only moved with the whole has kept its share. */
static double noise_of_share(const Noise *noise, Variances variances, Pair cost, Pair rest,
                             Side low)
{
	double share = pair_sum(cost) / (pair_sum(cost) + pair_sum(rest));
	double of_whole = cost.of[!low] + rest.of[!low] - cost.of[low] - rest.of[low];

	return threshold_of(noise, low) *
	               sqrt(pow(1 - share, 2) * variances.own + pow(share, 2) * variances.rest) +
	       share * fmax(of_whole, 0);
}

static double drift_of(const Noise *noise, Side low)
{
	double least = noise->scatter
	                       ? hypot(SHARED_DRIFT, sqrt(scatter_of(noise, 0, PART_TOTAL, low)))
	                       : LEAST_DRIFT;

	return fmax(least, noise->unrest[0].parts[PART_TOTAL].of[low]);
}

bool noise_load_differs(const Noise *noise, Pair cost)
{
	Side low = pair_rise(cost) >= 0 ? BEFORE : AFTER;

	return !noise->scatter[0].parts[PART_TOTAL].is_local &&
	       fabs(pair_rise(cost)) >
	               threshold_of(noise, low) *
	                       sqrt(sampling_variance(noise, cost) +
	                            pow(drift_of(noise, low), 2) * pair_product(cost));
}

/*
 * All of a run may be off by its drift. As far as the rest is measured well, it tells by how much:
 * if it moved the same way, so much of the change is explained, and if not, none is.
 */
static double noise_of_amount(const Noise *noise, Variances variances, Pair cost, Pair rest,
                              Side low)
{
	double drift = drift_of(noise, low);
	double most = threshold_of(noise, low) * drift, trust = 0, seen = 0;

	if (pair_product(rest) > 0) {
		trust = drift * drift / (drift * drift + variances.rest / pair_product(rest));
		seen = CLAMP(trust * log(rest.of[!low] / rest.of[low]), -most, trust * most);
	}
	return fmax(threshold_of(noise, low) * sqrt(variances.own),
	            threshold_of(noise, low) * sqrt(variances.own + (1 - trust) * drift * drift *
	                                                                    pair_product(cost)) +
	                    expm1(seen) * cost.of[low]);
}

/* What the cheaper side may lack because it lost samples, or had more of its stacks cut. */
static double possibly_missing(const Noise *noise, Part part, Pair cost, Side low)
{
	const Study *study = noise->study;
	Pair cut = study->costs[study->tree->truncated_row].parts[PART_TOTAL];
	const Assessment *quality = study->sides[low].facts->assessment;
	double missing = cost.of[!low] * (double)quality->profile->quality.lost /
	                 (double)MAX(quality->taken, 1);

	if (part == PART_TOTAL && study->tree->truncated_row)
		missing += fmax(cut.of[low] - cut.of[!low], 0);
	return missing;
}

Change noise_weigh(const Noise *noise, uint32_t row, Part part, Pair cost, Pair rest)
{
	Change change = { cost.of[BEFORE], cost.of[AFTER], noise->least };
	Side low = pair_rise(cost) >= 0 ? BEFORE : AFTER;

	if (noise->is_exact || pair_sum(cost) == 0)
		return change;
	double variance = chance_part(noise, cost, low) * heaviness(noise, row, part) *
	                          sampling_variance(noise, cost) +
	                  pow(noise->spread, 2) * pair_product(cost) +
	                  pow(noise->unrest[row].parts[part].of[low], 2) * pair_product(cost);
	Variances variances = { variance, plain_variance(noise, rest) };

	if (noise->scatter)
		add_scatter(noise, row, part, cost, rest, &variances);
	double by_chance = noise->study->judges_shares
	                           ? noise_of_share(noise, variances, cost, rest, low)
	                           : noise_of_amount(noise, variances, cost, rest, low);

	if (noise->scatter && noise->scatter[row].parts[part].is_local)
		by_chance = fmax(by_chance, cost.of[!low]);
	change.noise = fmax(by_chance, noise->least) + possibly_missing(noise, part, cost, low);
	return change;
}
