/*
 * A host is one observation. Its residual is how far it pulls a function's share of the side, so
 * its load and its recorded time cancel out; in a pair, so does what is peculiar to it. A change on
 * one host is then about one standard error, whatever its size.
 */
#include "converter/diff/evidence.h"

#include <math.h>

/* A cost is local unless it is this many of its standard errors, which takes 4 hosts of many. */
#define LEAST_BREADTH 1.8
/* With less of the whole, the other code does not tell how busy a host is. */
#define LEAST_REST 0.1

/* Of one side. */
typedef struct {
	double size;          /* of its residuals, beside the mean cost */
	double concentration; /* 1 / the number of hosts, if they were of one size */
	double squares;
	double sampling;
} Sums;

static double weight_of(const Subject *of, uint32_t host, Side side)
{
	return of->is_heard[host] ? of->study->weights[host].of[side] : 0;
}

static double cost_on(const Subject *of, uint32_t host, Side side)
{
	return study_factor(of->study, side) * weight_of(of, host, side) *
	       of->costs->rows[of->row][host].of[of->part][side];
}

static double whole_on(const Subject *of, uint32_t host, Side side)
{
	return study_factor(of->study, side) * weight_of(of, host, side) *
	       of->costs->rows[0][host].of[PART_TOTAL][side];
}

static double rest_on(const Subject *of, uint32_t host, Side side)
{
	return whole_on(of, host, side) - cost_on(of, host, side);
}

static double exposure_of(const Subject *of, uint32_t host, Side side)
{
	return weight_of(of, host, side) *
	       roster_host(of->study->roster, host)->exposures[of->study->exposure].of[side];
}

typedef double (*Figure)(const Subject *of, uint32_t host, Side side);

static Figure basis_of(const Subject *of)
{
	return of->row ? whole_on : exposure_of;
}

static Pair add_up(const Subject *of, Figure figure)
{
	Pair sum = { 0 };

	for (uint32_t host = 0; host < of->study->roster->hosts->len; host++)
		pair_add(&sum, (Pair){ { figure(of, host, BEFORE), figure(of, host, AFTER) } });
	return sum;
}

static Sums begin_sums(const Subject *of, const Evidence *evidence, Side side)
{
	double cost = evidence->costs.of[side], basis = evidence->bases.of[side];

	if (cost <= 0 || basis <= 0)
		return (Sums){ .concentration = 1 };
	double share = of->row ? cost / basis : 0;
	double of_unit =
		of->variances[0].parts[PART_TOTAL].of[side] / study_whole(of->study).of[side];
	double own = of->row ? of->variances[of->row].parts[of->part].of[side] : of_unit * cost;
	double rest = fmax(of_unit * basis - own, 0);
	/* The whims of a cost that was hardly there say nothing about the large one that it became.
	 */
	double size = fmin(4 * cost / pair_sum(evidence->costs), 1);

	return (Sums){ size, .sampling = pow(size / cost, 2) *
		                         (pow(1 - share, 2) * own + pow(share, 2) * rest) };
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

Evidence evidence_gather(const Subject *of)
{
	const Roster *roster = of->study->roster;
	Evidence evidence = { .costs = add_up(of, cost_on), .bases = add_up(of, basis_of(of)) };
	Sums sums[] = { begin_sums(of, &evidence, BEFORE), begin_sums(of, &evidence, AFTER) };
	double paired_squares = 0, concentration = 0, sizes = sums[BEFORE].size + sums[AFTER].size;

	if (sizes == 0)
		return evidence;
	for (uint32_t host = 0; host < roster->hosts->len; host++) {
		Pair residual = { 0 };

		for (Side side = BEFORE; side < SIDE_COUNT; side++) {
			if (sums[side].size == 0)
				continue;
			double due = basis_of(of)(of, host, side) / evidence.bases.of[side];

			residual.of[side] =
				sums[side].size *
				(cost_on(of, host, side) / evidence.costs.of[side] - due);
			sums[side].squares += pow(residual.of[side], 2);
			sums[side].concentration += due * due;
		}
		paired_squares += pow(pair_rise(residual), 2);
	}
	for (Side side = BEFORE; side < SIDE_COUNT; side++) {
		evidence.sampling += sums[side].sampling;
		evidence.per_host += pow(sums[side].size, 2) * sums[side].concentration;
		concentration += sums[side].size / sizes * sums[side].concentration;
	}
	if (roster->is_paired) {
		evidence.measured = unbias(paired_squares, concentration);
		evidence.freedom = freedom_of(concentration);
	} else {
		add_strangers(&evidence, sums);
	}
	return evidence;
}

bool evidence_is_local(const Subject *of)
{
	Pair costs = add_up(of, cost_on);
	Side side = pair_rise(costs) >= 0 ? AFTER : BEFORE;
	Figure basis =
		add_up(of, rest_on).of[side] > LEAST_REST * costs.of[side] ? rest_on : exposure_of;
	double all = add_up(of, basis).of[side], squares = 0, concentration = 0;

	if (all <= 0 || costs.of[side] <= 0)
		return false;
	for (uint32_t host = 0; host < of->study->roster->hosts->len; host++) {
		double due = basis(of, host, side) / all;

		squares += pow(cost_on(of, host, side) / costs.of[side] - due, 2);
		concentration += due * due;
	}
	return unbias(squares, concentration) * fmin(pow(LEAST_BREADTH, 2), 1 / concentration) > 1;
}
