#include "converter/diff/unrest.h"

#include <math.h>

#include "converter/profile/timeline.h"

enum { SLICE_COUNT = 12, LEAST_SLICES = 4 };
/* So few slices often scatter twice as much as sampling explains, by chance. */
#define SAMPLING_ALLOWANCE 2
/* More than this is the program's own course, which the other run will have too. */
#define MOST_WANDER 0.1

typedef struct {
	double costs[SLICE_COUNT];
	double wholes[SLICE_COUNT]; /* what each cost is a share of */
	double weight;              /* of one sample */
} History;

static void add_slice(const Study *study, Side side, int slice, Pair *own)
{
	const StudySide *from = &study->sides[side];
	const Timeline *timeline = from->profile->timeline;
	int64_t start_ns = from->profile->start_ns;
	int64_t slice_ns = (from->profile->end_ns - start_ns) / SLICE_COUNT + 1;

	for (guint i = 0; i < timeline->rows->len; i++) {
		TimelineRow row = timeline_row(timeline, i);

		if ((row.end_ns - start_ns) / slice_ns == slice)
			own[study_node(study, side, row.sample)].of[side] +=
				study_factor(study, side) * study_weight(study, side, row.sample) *
				(double)timeline_value(timeline, i, from->metric);
	}
}

/* That a function begins and ends with a phase of the program is no noise. */
static bool is_within_phase(const History *history, int slice)
{
	return history->costs[MAX(slice - 1, 0)] > 0 && history->costs[slice] > 0 &&
	       history->costs[MIN(slice + 1, SLICE_COUNT - 1)] > 0;
}

/* The standard deviation of one slice's cost, as a share of it. */
static double scatter_of(const History *history, bool only_within_phases)
{
	double cost = 0, whole = 0, squares = 0, count = 0;
	bool counts[SLICE_COUNT];

	for (int slice = 0; slice < SLICE_COUNT; slice++) {
		counts[slice] = only_within_phases ? is_within_phase(history, slice)
		                                   : history->wholes[slice] > 0;
		count += counts[slice];
		cost += counts[slice] * history->costs[slice];
		whole += counts[slice] * history->wholes[slice];
	}
	if (count < LEAST_SLICES || cost <= 0)
		return 0;
	for (int slice = 0; slice < SLICE_COUNT; slice++)
		if (counts[slice])
			squares += pow(
				history->costs[slice] - cost / whole * history->wholes[slice], 2);
	double mean = cost / count;
	return sqrt(fmax(squares / (count - 1) - SAMPLING_ALLOWANCE * history->weight * mean, 0)) /
	       mean;
}

/*
 * What wanders within a run may be as far off in the whole of another. A window also has only the
 * bursts that happen to fall into it.
 */
static double unrest_of(const History *history, bool is_window)
{
	return fmax(fmin(scatter_of(history, true), MOST_WANDER),
	            is_window ? scatter_of(history, false) / sqrt(SLICE_COUNT) : 0);
}

static double measure(const Study *study, RowCost *const *slices, uint32_t row, Part part,
                      Side side, double variance)
{
	double cost = study->costs[row].parts[part].of[side];
	bool is_window = !study->sides[side].facts->is_whole_run;

	if (cost <= 0)
		return 0;
	History history = { .weight = variance / cost };
	for (int slice = 0; slice < SLICE_COUNT; slice++) {
		double whole = slices[slice][0].parts[PART_TOTAL].of[side];

		history.costs[slice] = slices[slice][row].parts[part].of[side];
		history.wholes[slice] = row ? whole : whole > 0;
	}
	/* How busy a whole run is from moment to moment says nothing about its sum. */
	return row || is_window ? unrest_of(&history, is_window) : 0;
}

RowCost *diff_measure_unrest(const Study *study, const RowCost *variances)
{
	const DiffTree *tree = study->tree;
	g_autoptr(GPtrArray) slices = g_ptr_array_new_with_free_func(g_free);
	RowCost *unrest = g_new0(RowCost, tree->row_count);

	if (!study->sides[BEFORE].profile->timeline || !study->sides[AFTER].profile->timeline)
		return unrest;
	for (int slice = 0; slice < SLICE_COUNT; slice++) {
		g_autofree Pair *own = g_new0(Pair, tree->node_count);

		add_slice(study, BEFORE, slice, own);
		add_slice(study, AFTER, slice, own);
		g_ptr_array_add(slices, diff_tree_costs(tree, own));
	}
	for (uint32_t row = 0; row < tree->row_count; row++)
		for (Part part = PART_SELF; part < PART_COUNT; part++)
			for (Side side = BEFORE; side < SIDE_COUNT; side++)
				unrest[row].parts[part].of[side] =
					measure(study, (RowCost *const *)slices->pdata, row, part,
				                side, variances[row].parts[part].of[side]);
	return unrest;
}
