#include "converter/diff/inquiry.h"

#include <math.h>

#include "converter/diff/suspicion.h"

void inquiry_add_up(Inquiry *inquiry)
{
	const Study *study = inquiry->study;

	g_free(inquiry->costs);
	inquiry->costs = diff_tree_costs(study->tree, inquiry->own);
	inquiry->is_uniform =
		study->is_alike ||
		suspicion_is_uniform(study, inquiry->costs, pair_sum(inquiry->noise->weights) / 2);
}

Pair inquiry_rest(const Inquiry *inquiry, uint32_t row, Part part)
{
	Pair rest = rest_of(inquiry->costs, row, part);

	rest.of[BEFORE] /= inquiry->evened ?: 1;
	return rest;
}

/*
 * The code that tells how the runs drift: all but the causes, unless these are the smaller change
 * and may only follow from this one. If they explain the row, what is left of it is such code too.
 */
static Pair find_witnesses(const Inquiry *inquiry, uint32_t row, Part part)
{
	const Study *study = inquiry->study;
	double size = fabs(pair_rise(study->costs[row].parts[part]));

	/* Hosts measure shares so well that a cause would seem to shrink all else. */
	if (study->judges_shares && study->weights && study->scale.rule != RULE_SHARES)
		return inquiry_rest(inquiry, row, part);
	if (study->judges_shares)
		return rest_of(study->costs, row, part);
	if (fabs(pair_rise(inquiry->costs[row].parts[part])) < size / 2)
		return inquiry->costs[0].parts[PART_TOTAL];
	return rest_of(size > inquiry->explained ? study->costs : inquiry->costs, row, part);
}

void inquiry_weigh(Inquiry *inquiry)
{
	const Study *study = inquiry->study;

	for (uint32_t row = 1; row < study->tree->row_count; row++)
		for (Part part = PART_SELF; part < PART_COUNT && !inquiry->findings[row].is_cause;
		     part++)
			inquiry->findings[row].parts[part] = noise_weigh(
				inquiry->noise, row, part, study->costs[row].parts[part],
				find_witnesses(inquiry, row, part));
}

Suspect inquiry_examine(const Inquiry *inquiry, uint32_t row, Part part)
{
	const Study *study = inquiry->study;
	const Finding *finding = &inquiry->findings[row];
	int direction = change_direction(finding->parts[part]);
	Pair left = inquiry->costs[row].parts[part];

	if (!direction || finding->is_cause || row == study->tree->truncated_row ||
	    (finding->has_moved && part == PART_TOTAL) ||
	    direction == -change_direction(finding->parts[PART_TOTAL]) ||
	    left.of[direction > 0] < inquiry->least_ratio * left.of[direction < 0])
		return (Suspect){ 0 };
	Pair rest = study->judges_shares ? rest_of(inquiry->costs, row, part)
	                                 : find_witnesses(inquiry, row, part);
	if (direction != change_direction(noise_weigh(inquiry->noise, row, part, left, rest)))
		return (Suspect){ 0 };
	return (Suspect){ row, part,
		          suspicion_of(study, inquiry->costs, row, part, inquiry->is_uniform) };
}

Pair *inquiry_select(const Inquiry *inquiry, Suspect suspect)
{
	const DiffTree *tree = inquiry->study->tree;
	g_autofree bool *is_inside = diff_tree_select(tree, suspect.row, suspect.part);
	Pair *inside = g_new0(Pair, tree->node_count);

	for (uint32_t id = 0; id < tree->node_count; id++)
		if (is_inside[id])
			inside[id] = inquiry->own[id];
	return inside;
}
