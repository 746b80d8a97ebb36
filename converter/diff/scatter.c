/*
 * Few hosts measure a variance badly, so a small one is drawn towards that of the typical function,
 * which counts as a few more hosts. A large one stays: some functions do come in bursts.
 */
#include "converter/diff/scatter.h"

#include <math.h>

#include "converter/diff/evidence.h"

#define PRIOR_FREEDOM 5.0
/* With less, one host has nearly all of the cost, and its noise is assumed as a single run's is. */
#define LEAST_FREEDOM 0.25
#define ASSUMED_FREEDOM 100.0
/* Standard deviations for one host on one side. Strangers differ more than a host from itself. */
#define LEAST_OF_PAIRED 0.02
#define LEAST_OF_STRANGERS 0.05
#define LOAD_OF_PAIRED 0.06
#define LOAD_OF_STRANGERS 0.2
#define MOST_TYPICAL 1.0
#define CLIPPED_SQUARE 4.0

/* Of one part of a row. */
typedef struct {
	Evidence evidence; /* from its peers */
	double leeway;   /* a function that holds most of their whole can hardly change its share */
	double of_kinds; /* the variance of the peers' share of all hosts */
} Case;

static double blend(const Evidence *evidence, double deviation)
{
	double prior = deviation * deviation * evidence->per_host;
	double own = fmax(evidence->measured - evidence->sampling, 0);

	return fmax((PRIOR_FREEDOM * prior + evidence->freedom * own) /
	                    (PRIOR_FREEDOM + evidence->freedom),
	            evidence->freedom < LEAST_FREEDOM ? 0 : own);
}

static double usual_load(const Study *study)
{
	return study->roster->is_paired ? LOAD_OF_PAIRED : LOAD_OF_STRANGERS;
}

/* The peers' load moves against that of the other hosts, and a side may have more of them. */
static double variance_of_kinds(Subject subject)
{
	guint count = subject.study->roster->hosts->len;

	if (!memchr(subject.is_heard, false, count))
		return 0;
	g_autofree bool *is_other = g_new(bool, count);

	for (guint i = 0; i < count; i++)
		is_other[i] = !subject.is_heard[i];
	subject.row = 0;
	subject.part = PART_TOTAL;
	Evidence peers = evidence_gather(&subject);

	subject.is_heard = is_other;
	Evidence others = evidence_gather(&subject);
	Pair all = roster_exposure(subject.study->roster, subject.study->exposure);
	double load = usual_load(subject.study);

	if (pair_product(peers.bases) <= 0)
		return 0;
	return pow(pair_sum(others.costs) / pair_sum(study_whole(subject.study)), 2) *
	               (blend(&peers, load) + blend(&others, load)) +
	       pow(log(peers.bases.of[AFTER] / all.of[AFTER] * all.of[BEFORE] /
	               peers.bases.of[BEFORE]),
	           2);
}

static void hear_row(Subject subject, Case *cases, Scatter *scatter)
{
	g_autofree bool *peers =
		host_costs_find_peers(subject.costs, subject.study->roster, subject.row);

	subject.is_heard = peers;
	double of_kinds = variance_of_kinds(subject);

	for (Part part = subject.row ? PART_SELF : PART_TOTAL; part < PART_COUNT; part++) {
		subject.part = part;
		Evidence evidence = evidence_gather(&subject);
		double share = pair_sum(evidence.costs) / fmax(pair_sum(evidence.bases), 1);

		cases[part] = (Case){ evidence, subject.row ? 1 - share : 1, of_kinds };
		scatter->parts[part].is_local = evidence_is_local(&subject);
	}
}

/* Whether the functions scatter more than hosts with this standard deviation would make them. */
static bool is_too_small(const Case *cases, uint32_t count, double deviation)
{
	double excess = 0;

	for (uint32_t i = PART_COUNT; i < count; i++) {
		const Evidence *evidence = &cases[i].evidence;
		double due = pow(deviation * cases[i].leeway, 2) * evidence->per_host;
		double variance = due + evidence->sampling;

		/* Where sampling makes most of the noise, a function says little about the rest. */
		if (evidence->freedom >= LEAST_FREEDOM && due > 1e-12)
			excess += pow(due / variance, 2) *
			          (fmin(evidence->measured / variance, CLIPPED_SQUARE) - 1);
	}
	return excess > 0;
}

Scatter *scatter_measure(const Study *study, const HostCosts *costs, const RowCost *variances)
{
	uint32_t count = study->tree->row_count * PART_COUNT;
	g_autofree Case *cases = g_new0(Case, count);
	Scatter *scatters = g_new0(Scatter, study->tree->row_count);
	double typical = study->roster->is_paired ? LEAST_OF_PAIRED : LEAST_OF_STRANGERS;
	double whole = fmax(pair_sum(study_whole(study)), 1);

	for (uint32_t row = 0; row < study->tree->row_count; row++)
		if (costs->rows[row])
			hear_row((Subject){ study, costs, variances, .row = row },
			         &cases[(size_t)row * PART_COUNT], &scatters[row]);
	while (typical < MOST_TYPICAL && is_too_small(cases, count, typical))
		typical *= 1.1;
	for (uint32_t i = 0; i < count; i++) {
		uint32_t row = i / PART_COUNT;
		PartScatter *scatter = &scatters[row].parts[i % PART_COUNT];
		const Evidence *evidence = &cases[i].evidence;
		double rest = row ? 1 - pair_sum(evidence->costs) / whole : 1;
		double of_share =
			cases[i].of_kinds +
			blend(evidence, row ? typical * cases[i].leeway : usual_load(study));

		scatter->variance = of_share / fmax(rest * rest, 1e-12);
		scatter->freedom = evidence->freedom < LEAST_FREEDOM
		                           ? ASSUMED_FREEDOM
		                           : PRIOR_FREEDOM + evidence->freedom;
	}
	return scatters;
}

/* Close to the true quantile from 5 degrees of freedom on. */
double scatter_stretch(PartScatter scatter, double threshold)
{
	double freedom = scatter.freedom, square = threshold * threshold;

	return freedom * expm1(square * (freedom - 1.5) / pow(freedom - 1, 2)) / square;
}
