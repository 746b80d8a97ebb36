/*
 * A host is one observation. Its residual is how far it pulls a function's share of the side, so
 * its load and its recorded time cancel out; in a pair, so does what is peculiar to it. A change on
 * one host is then about one standard error, whatever its size. Few hosts measure a variance badly,
 * so a small one is drawn towards that of the typical function, which counts as a few more hosts.
 */
#include "converter/diff/scatter.h"

#include <math.h>

#define PRIOR_FREEDOM 5.0
/* Standard deviations for one host on one side. Strangers differ more than a host from itself. */
#define LEAST_OF_PAIRED 0.02
#define LEAST_OF_STRANGERS 0.05
#define LOAD_OF_PAIRED 0.06
#define LOAD_OF_STRANGERS 0.2
#define MOST_TYPICAL 1.0
#define CLIPPED_SQUARE 4.0
/* A cost is local if it is not this many of its standard errors: it is then on 3 hosts of many. */
#define LEAST_BREADTH 1.8

/* Of one part of a row. Variances are shares of the square of its mean cost. */
typedef struct {
	double measured; /* with sampling */
	double sampling;
	double freedom;
	double per_host; /* what a variance of 1 on each host would add */
} Evidence;

/* Of one side. */
typedef struct {
	double cost;
	double basis; /* what the cost is set against: the whole, or for that the exposure */
	double size;  /* of its residuals, beside the mean cost */
	double concentration; /* 1 / the number of hosts, if they were of one size */
	double squares;
	double sampling;
} Sums;

typedef struct {
	const Study *study;
	const HostCosts *costs;
	const RowCost *variances;
	uint32_t row;
	Part part;
} Subject;

static double cost_on(const Subject *of, uint32_t row, Part part, uint32_t host, Side side)
{
	return study_factor(of->study, side) * of->study->weights[host].of[side] *
	       of->costs->rows[row][host].of[part][side];
}

static double exposure_of(const Study *study, uint32_t host, Side side)
{
	return study->weights[host].of[side] *
	       roster_host(study->roster, host)->exposures[study->exposure].of[side];
}

static double basis_on(const Subject *of, uint32_t host, Side side)
{
	return of->row ? cost_on(of, 0, PART_TOTAL, host, side)
	               : exposure_of(of->study, host, side);
}

static Sums begin_sums(const Subject *of, Side side)
{
	Pair cost = of->study->costs[of->row].parts[of->part];
	Sums sums = { .cost = cost.of[side] };
	double own = of->variances[of->row].parts[of->part].of[side];
	double rest = of->variances[0].parts[PART_TOTAL].of[side] - own;

	for (uint32_t host = 0; host < of->study->roster->hosts->len; host++) {
		sums.basis += basis_on(of, host, side);
		sums.concentration += pow(basis_on(of, host, side), 2);
	}
	if (sums.cost <= 0 || sums.basis <= 0)
		return (Sums){ .concentration = 1 };
	double share = of->row ? sums.cost / sums.basis : 0;

	sums.concentration /= pow(sums.basis, 2);
	/* The whims of a cost that was hardly there say nothing about the large one that it became.
	 */
	sums.size = fmin(4 * sums.cost / pair_sum(cost), 1);
	sums.sampling =
		pow(sums.size / sums.cost, 2) * (pow(1 - share, 2) * own + pow(share, 2) * rest);
	return sums;
}

static double residual_of(const Subject *of, const Sums *sums, uint32_t host, Side side)
{
	if (sums->size == 0)
		return 0;
	return sums->size * (cost_on(of, of->row, of->part, host, side) / sums->cost -
	                     basis_on(of, host, side) / sums->basis);
}

static double freedom_of(double concentration)
{
	return fmax(1 / concentration - 1, 0);
}

/* The residuals lack what went into their mean. */
static double unbias(double squares, double concentration)
{
	return concentration < 1 - 1e-6 ? squares / (1 - concentration) : 0;
}

/* A few canaries borrow the others' variance, unless their own is larger. */
static void add_strangers(Evidence *evidence, const Sums *sums)
{
	double excesses[SIDE_COUNT], pooled = 0;

	for (Side side = BEFORE; side < SIDE_COUNT; side++) {
		double freedom = freedom_of(sums[side].concentration);

		excesses[side] = (unbias(sums[side].squares, sums[side].concentration) -
		                  sums[side].sampling) /
		                 sums[side].concentration;
		pooled += freedom * excesses[side];
		evidence->freedom += freedom;
	}
	evidence->measured = evidence->sampling;
	for (Side side = BEFORE; side < SIDE_COUNT && evidence->freedom > 0; side++)
		if (sums[side].size > 0)
			evidence->measured += sums[side].concentration *
			                      fmax(pooled / evidence->freedom, excesses[side]);
}

static Evidence gather(const Subject *of)
{
	const Roster *roster = of->study->roster;
	Sums sums[] = { begin_sums(of, BEFORE), begin_sums(of, AFTER) };
	Evidence evidence = { .sampling = sums[BEFORE].sampling + sums[AFTER].sampling };
	double paired_squares = 0, concentration = 0, sizes = sums[BEFORE].size + sums[AFTER].size;

	for (uint32_t host = 0; host < roster->hosts->len; host++) {
		Pair residual;

		for (Side side = BEFORE; side < SIDE_COUNT; side++) {
			residual.of[side] = residual_of(of, &sums[side], host, side);
			sums[side].squares += pow(residual.of[side], 2);
		}
		paired_squares += pow(pair_rise(residual), 2);
	}
	for (Side side = BEFORE; side < SIDE_COUNT && sizes > 0; side++) {
		evidence.per_host += pow(sums[side].size, 2) * sums[side].concentration;
		concentration += sums[side].size / sizes * sums[side].concentration;
	}
	if (!roster->is_paired) {
		add_strangers(&evidence, sums);
	} else if (sizes > 0) {
		evidence.measured = unbias(paired_squares, concentration);
		evidence.freedom = freedom_of(concentration);
	}
	return evidence;
}

/* Whether the costlier side owes its cost to a few of its hosts. */
static bool is_local(const Subject *of)
{
	Pair cost = of->study->costs[of->row].parts[of->part];
	Side side = pair_rise(cost) >= 0 ? AFTER : BEFORE;
	double all = 0, squares = 0, concentration = 0;

	for (uint32_t host = 0; host < of->study->roster->hosts->len; host++)
		all += exposure_of(of->study, host, side);
	if (all <= 0 || cost.of[side] <= 0)
		return false;
	for (uint32_t host = 0; host < of->study->roster->hosts->len; host++) {
		double due = exposure_of(of->study, host, side) / all;

		squares += pow(cost_on(of, of->row, of->part, host, side) / cost.of[side] - due, 2);
		concentration += due * due;
	}
	return unbias(squares, concentration) * fmin(pow(LEAST_BREADTH, 2), 1 / concentration) > 1;
}

/* A function that holds most of the whole can hardly change its share. */
static double leeway_of(const Study *study, uint32_t row, Part part)
{
	double whole = pair_sum(study_whole(study));

	if (!row || whole <= 0)
		return 1;
	return pow(1 - pair_sum(study->costs[row].parts[part]) / whole, 2);
}

/* Whether the functions scatter more than hosts with this standard deviation would make them. */
static bool is_too_small(const Study *study, const Evidence *all, double deviation)
{
	double excess = 0;

	for (uint32_t i = PART_COUNT; i < study->tree->row_count * PART_COUNT; i++) {
		double due = deviation * deviation * all[i].per_host *
		             leeway_of(study, i / PART_COUNT, i % PART_COUNT);
		double variance = due + all[i].sampling;

		/* Where sampling makes most of the noise, a function says little about the rest. */
		if (all[i].freedom > 0 && due > 1e-12)
			excess += pow(due / variance, 2) *
			          (fmin(all[i].measured / variance, CLIPPED_SQUARE) - 1);
	}
	return excess > 0;
}

static double typical_deviation(const Study *study, const Evidence *all)
{
	double deviation = study->roster->is_paired ? LEAST_OF_PAIRED : LEAST_OF_STRANGERS;

	while (deviation < MOST_TYPICAL && is_too_small(study, all, deviation))
		deviation *= 1.1;
	return deviation;
}

Scatter *scatter_measure(const Study *study, const HostCosts *costs, const RowCost *variances)
{
	uint32_t count = study->tree->row_count * PART_COUNT;
	g_autofree Evidence *all = g_new0(Evidence, count);
	Scatter *scatters = g_new0(Scatter, study->tree->row_count);
	double load = study->roster->is_paired ? LOAD_OF_PAIRED : LOAD_OF_STRANGERS;

	for (uint32_t i = PART_TOTAL; i < count; i++) {
		Subject subject = { study, costs, variances, i / PART_COUNT, i % PART_COUNT };

		if (!costs->rows[subject.row])
			continue;
		all[i] = gather(&subject);
		scatters[subject.row].parts[subject.part].is_local = is_local(&subject);
	}
	double typical = typical_deviation(study, all);

	for (uint32_t i = 0; i < count; i++) {
		PartScatter *scatter = &scatters[i / PART_COUNT].parts[i % PART_COUNT];
		double leeway = fmax(leeway_of(study, i / PART_COUNT, i % PART_COUNT), 1e-12);
		double prior = pow(i < PART_COUNT ? load : typical, 2) * all[i].per_host;
		double own = fmax(all[i].measured - all[i].sampling, 0) / leeway;

		scatter->freedom = PRIOR_FREEDOM + all[i].freedom;
		scatter->variance = fmax(
			(PRIOR_FREEDOM * prior + all[i].freedom * own) / scatter->freedom, own);
	}
	return scatters;
}

/* Within 3% of the true quantile from 5 degrees of freedom on. */
double scatter_stretch(PartScatter scatter, double threshold)
{
	double freedom = scatter.freedom, square = threshold * threshold;

	return freedom * expm1(square * (freedom - 1.5) / pow(freedom - 1, 2)) / square;
}
