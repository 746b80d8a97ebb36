/*
 * A host is set against the median of the others: in a pair by how it changed, and else by how it
 * is. It must be odd both in a function's amount and in its ratio to the host's other code, since
 * load moves the first, and any other function the second.
 */
#include "converter/diff/odd_hosts.h"

#include <math.h>
#include <stdlib.h>

enum { LEAST_PEERS = 3 };
#define FALSE_ALARM_RATE 0.01
#define LEAST_DEVIATION 0.05
#define DEVIATIONS_PER_MEDIAN 1.4826
#define LEAST_SHARE 0.02 /* of the host's whole */
/* Divided by their number, likewise: a few hosts cannot tell a burst from an oddity. */
#define LEAST_SHARE_OF_FEW 0.3
#define FEW_SAMPLES 2 /* added to each count, so that none is 0 */
#define SAME_SCORE 0.95

typedef enum { OF_AMOUNT, OF_RATIO, MEASURE_COUNT } Measure;

/* One function on one host. Measures are logarithms. */
typedef struct {
	uint32_t host;
	Side side;
	double measures[MEASURE_COUNT];
	double cost;
	double whole;
	double variance; /* from sampling the other side of a pair */
} Reading;

typedef struct {
	OddHost odd;
	double score;
} Candidate;

typedef struct {
	const Study *study;
	const HostCosts *costs;
	Pair weights;          /* of one sample, as measured */
	GArray *readings;      /* of Reading */
	GArray *values;        /* scratch, of double */
	Candidate *candidates; /* by host */
	double threshold;      /* in standard deviations */
} Search;

static int compare_doubles(const void *left, const void *right)
{
	const double *a = left, *b = right;

	return (*a > *b) - (*a < *b);
}

/* Empties them. Of two in the middle it is the one nearer to 0. */
static double take_median(GArray *values)
{
	double *all = (double *)values->data;

	qsort(all, values->len, sizeof *all, compare_doubles);
	double low = all[(values->len - 1) / 2], high = all[values->len / 2];

	g_array_set_size(values, 0);
	return fabs(low) < fabs(high) ? low : high;
}

static Reading read_side(const Search *search, uint32_t row, Part part, uint32_t host, Side side)
{
	const Study *study = search->study;
	double few = FEW_SAMPLES * search->weights.of[side];
	double cost = search->costs->rows[row][host].of[part][side];
	double whole = search->costs->rows[0][host].of[PART_TOTAL][side];
	double exposure = roster_host(study->roster, host)->exposures[study->exposure].of[side];
	double rest = row ? fmax(whole - cost, 0) + few : fmax(exposure, 1);

	cost += few;
	return (Reading){ host, side,        { log(cost / fmax(exposure, 1)), log(cost / rest) },
		          cost, whole + few, row ? search->weights.of[side] / rest : 0 };
}

static void list_readings(Search *search, uint32_t row, Part part)
{
	const Roster *roster = search->study->roster;
	g_autofree bool *peers = host_costs_find_peers(search->costs, roster, row);

	g_array_set_size(search->readings, 0);
	for (uint32_t host = 0; host < roster->hosts->len; host++) {
		for (Side side = roster->is_paired ? AFTER : BEFORE; side < SIDE_COUNT; side++) {
			if (!peers[host] || !host_is_compared(roster_host(roster, host), side))
				continue;
			Reading reading = read_side(search, row, part, host, side);

			if (roster->is_paired) {
				Reading old = read_side(search, row, part, host, BEFORE);

				reading.measures[OF_AMOUNT] -= old.measures[OF_AMOUNT];
				reading.measures[OF_RATIO] -= old.measures[OF_RATIO];
				reading.variance +=
					old.variance + search->weights.of[BEFORE] / old.cost;
			}
			g_array_append_val(search->readings, reading);
		}
	}
}

/* Makes the measure a distance from the side's median. A side with too few hosts has none. */
static void centre(Search *search, Side side, Measure measure)
{
	Reading *readings = (Reading *)search->readings->data;

	for (guint i = 0; i < search->readings->len; i++)
		if (readings[i].side == side)
			g_array_append_val(search->values, readings[i].measures[measure]);
	/* Of two hosts that changed unlike each other, the one that changed more is odd. */
	guint least = search->study->roster->is_paired ? 2 : LEAST_PEERS;
	double median = search->values->len >= least ? take_median(search->values) : NAN;

	g_array_set_size(search->values, 0);
	for (guint i = 0; i < search->readings->len; i++)
		if (readings[i].side == side)
			readings[i].measures[measure] -= median;
}

/* Few hosts may agree by chance, so it is widened for them. Infinite if there are none. */
static double usual_distance(Search *search)
{
	for (guint i = 0; i < search->readings->len; i++) {
		double distance =
			fabs(g_array_index(search->readings, Reading, i).measures[OF_RATIO]);

		if (!isnan(distance))
			g_array_append_val(search->values, distance);
	}
	guint count = search->values->len;

	if (!count)
		return INFINITY;
	return fmax(DEVIATIONS_PER_MEDIAN * take_median(search->values), LEAST_DEVIATION) *
	       (1 + 5.0 / count);
}

static void judge(Search *search, const Reading *reading, FunctionId function, double usual)
{
	double ratio = reading->measures[OF_RATIO], amount = reading->measures[OF_AMOUNT];
	double growth = fabs(amount) < fabs(ratio) ? amount : ratio;
	double due = reading->cost * exp(-growth),
	       share = fabs(reading->cost - due) / reading->whole;
	double variance = usual * usual + reading->variance +
	                  search->weights.of[reading->side] / fmin(reading->cost, due);
	Candidate *best = &search->candidates[reading->host];
	/* The whole has less to say than a function that stands out in it. */
	double score = function ? share * fabs(growth) : G_MINDOUBLE;

	if (!(ratio * amount > 0) || fabs(ratio) < search->threshold * sqrt(variance) ||
	    fabs(amount) < fabs(ratio) / 2 ||
	    share < fmax(LEAST_SHARE, LEAST_SHARE_OF_FEW / search->readings->len) ||
	    score < SAME_SCORE * best->score)
		return;
	*best = (Candidate){ { roster_host(search->study->roster, reading->host)->name, function,
		               reading->side == BEFORE,
		               CLAMP(exp(ratio), 1 / MOST_ODD_RATIO, MOST_ODD_RATIO) },
		             fmax(score, best->score) };
}

static void search_row(Search *search, uint32_t row, Part part)
{
	list_readings(search, row, part);
	for (Side side = BEFORE; side < SIDE_COUNT; side++)
		for (Measure measure = OF_AMOUNT; measure < MEASURE_COUNT; measure++)
			centre(search, side, measure);
	double usual = usual_distance(search);

	for (guint i = 0; i < search->readings->len; i++)
		judge(search, &g_array_index(search->readings, Reading, i),
		      search->study->tree->functions[row], usual);
}

static int compare_candidates(const void *left, const void *right)
{
	return compare_doubles(&((const Candidate *)right)->score,
	                       &((const Candidate *)left)->score);
}

/* The more hosts and functions, the further one is off by chance. */
static double find_threshold(const HostCosts *costs, uint32_t host_count)
{
	double readings = 0;

	for (uint32_t row = 0; row < costs->row_count; row++)
		readings += costs->rows[row] ? host_count : 0;
	return sqrt(2 * log(readings / FALSE_ALARM_RATE));
}

GArray *odd_hosts_find(const Study *study, const HostCosts *costs, Pair weights)
{
	uint32_t host_count = study->roster->hosts->len;
	g_autoptr(GArray) readings = g_array_new(FALSE, FALSE, sizeof(Reading));
	g_autoptr(GArray) values = g_array_new(FALSE, FALSE, sizeof(double));
	g_autofree Candidate *candidates = g_new0(Candidate, host_count);
	Search search = { study,
		          costs,
		          weights,
		          readings,
		          values,
		          candidates,
		          find_threshold(costs, host_count) };
	GArray *found = g_array_new(FALSE, FALSE, sizeof(OddHost));

	search.weights.of[BEFORE] /= study->scale.factor;
	/* A side with none of the metric has the other's samples, and an exact one counts in ones.
	 */
	for (Side side = BEFORE; side < SIDE_COUNT; side++)
		search.weights.of[side] = search.weights.of[side] ?: search.weights.of[!side] ?: 1;
	/* Callers come first, so of a chain that is odd as one, the innermost is named. */
	for (uint32_t row = 0; row < costs->row_count; row++) {
		const Pair *parts = study->costs[row].parts;

		if (!costs->rows[row])
			continue;
		search_row(&search, row, PART_TOTAL);
		if (row && pair_sum(parts[PART_SELF]) > 0 &&
		    pair_sum(parts[PART_SELF]) < pair_sum(parts[PART_TOTAL]))
			search_row(&search, row, PART_SELF);
	}
	qsort(candidates, host_count, sizeof *candidates, compare_candidates);
	for (uint32_t i = 0; i < host_count && candidates[i].score > 0; i++)
		g_array_append_val(found, candidates[i].odd);
	return found;
}
