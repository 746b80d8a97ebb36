/*
 * A cause is a function's total or own cost. The one that best explains the difference, by having
 * changed all through while nothing else did, is taken first. Its samples are then set aside, and
 * the next is sought in what remains. So a caller wins over its callees if they moved together,
 * and loses to a callee if its other callees stayed. Last, what was set aside is searched for
 * callees that did not move with their cause.
 */
#include "converter/diff/blame.h"

#include <math.h>

#include "converter/diff/chain.h"
#include "converter/diff/suspicion.h"

enum { MOST_ROUNDS = 32 }; /* each takes a few passes over the tree */

/* Below a cause, a function is another if it is this far from moving with it. */
#define ODD_RATIO 1.5
/* A function came or went if one side has so little of it. Its callees must make up so much. */
#define ABSENT_SHARE 0.05
#define LEAST_SUPPORT 0.75

static Suspect find_best(const Inquiry *inquiry)
{
	Suspect best = { 0 };

	for (uint32_t row = 1; row < inquiry->study->tree->row_count; row++) {
		for (Part part = PART_SELF; part < PART_COUNT; part++) {
			Suspect next = inquiry_examine(inquiry, row, part);

			best = next.row && next.suspicion >= best.suspicion ? next : best;
		}
	}
	return best;
}

/* A wrapper, or a new name: the functions below it cost as much as they did elsewhere. */
static bool has_only_moved(const Inquiry *inquiry, Suspect suspect)
{
	const DiffTree *tree = inquiry->study->tree;
	Pair cost = inquiry->costs[suspect.row].parts[suspect.part];
	double rise = pair_rise(cost), support = 0;

	if (suspect.part == PART_SELF || cost.of[rise < 0] > ABSENT_SHARE * cost.of[rise > 0])
		return false;
	g_autofree Pair *inside = inquiry_select(inquiry, suspect);
	g_autofree RowCost *below = diff_tree_costs(tree, inside);
	for (uint32_t row = 1; row < tree->row_count; row++)
		support += fmax(0, fmin(pair_rise(below[row].parts[PART_SELF]) / rise,
		                        pair_rise(inquiry->costs[row].parts[PART_SELF]) / rise));
	return support < LEAST_SUPPORT;
}

static void convict(Inquiry *inquiry, Suspect suspect)
{
	Finding *finding = &inquiry->findings[suspect.row];

	finding->is_cause = true;
	finding->is_everything = inquiry->is_uniform && inquiry->explained == 0 &&
	                         suspicion_holds_all(inquiry->study, suspect.row, suspect.part);
	finding->rise = pair_rise(inquiry->costs[suspect.row].parts[suspect.part]);
	inquiry->noise->precedents[finding->rise > 0 ? BEFORE : AFTER]++;
	inquiry->explained += fabs(finding->rise);
}

/* `aside`, which may be NULL, gets the cause's samples, with the cause's own change taken out. */
static void set_aside(Inquiry *inquiry, Suspect cause, Pair *aside)
{
	const DiffTree *tree = inquiry->study->tree;
	g_autofree bool *is_explained = diff_tree_select(tree, cause.row, cause.part);
	Pair cost = inquiry->costs[cause.row].parts[cause.part];
	Pair rest = rest_of(inquiry->costs, cause.row, cause.part);
	double least = fmin(cost.of[BEFORE], cost.of[AFTER]);
	bool evens_out = inquiry->study->judges_shares && rest.of[BEFORE] > 0;

	for (uint32_t id = 0; id < tree->node_count; id++) {
		Pair *own = &inquiry->own[id];

		if (is_explained[id] && aside && least > 0)
			for (Side side = BEFORE; side < SIDE_COUNT; side++)
				aside[id].of[side] += own->of[side] * least / cost.of[side];
		if (is_explained[id])
			*own = (Pair){ 0 };
		else if (evens_out)
			own->of[BEFORE] *= rest.of[AFTER] / rest.of[BEFORE];
	}
	if (evens_out)
		inquiry->evened *= rest.of[AFTER] / rest.of[BEFORE];
	inquiry_add_up(inquiry);
}

/* Without `aside` the findings keep their noise, since the inquiry has no witnesses left. */
static void find_causes(Inquiry *inquiry, Pair *aside)
{
	inquiry_add_up(inquiry);
	for (int round = 0;; round++) {
		if (aside)
			inquiry_weigh(inquiry);
		Suspect best = find_best(inquiry);

		if (!best.row || round == MOST_ROUNDS)
			break;
		best = chain_choose(inquiry, best);
		if (has_only_moved(inquiry, best)) {
			inquiry->findings[best.row].has_moved = true;
			continue;
		}
		convict(inquiry, best);
		set_aside(inquiry, best, aside);
	}
	for (uint32_t row = 1; row < inquiry->study->tree->row_count; row++) {
		Suspect left = inquiry_examine(inquiry, row, PART_SELF);

		if (left.row)
			convict(inquiry, left);
	}
}

Finding *blame_find_causes(Noise *noise, Pair *unexplained)
{
	const Study *study = noise->study;
	const DiffTree *tree = study->tree;
	g_autofree Pair *own = g_memdup2(study->own, tree->node_count * sizeof *own);
	g_autofree Pair *aside = g_new0(Pair, tree->node_count);
	Inquiry inquiry = { study, noise, g_new0(Finding, tree->row_count), .own = own,
		            .evened = 1 };

	find_causes(&inquiry, aside);
	*unexplained = inquiry_rest(&inquiry, 0, PART_SELF);
	inquiry.own = aside;
	inquiry.least_ratio = ODD_RATIO;
	find_causes(&inquiry, NULL);
	for (uint32_t row = 1; row < tree->row_count; row++)
		inquiry.findings[row].suspicion =
			suspicion_of(study, study->costs, row, PART_TOTAL, false);
	g_free(inquiry.costs);
	return inquiry.findings;
}
