#include "converter/diff/study.h"

#include <math.h>

#define LEVEL_TOTALS 0.1

void study_set_scale(Study *study, Scale scale)
{
	study_clear(study);
	study->scale = scale;
	study->own = g_new0(Pair, study->tree->node_count);
	for (Side side = BEFORE; side < SIDE_COUNT; side++) {
		const StudySide *from = &study->sides[side];

		for (SampleId id = 1; id <= from->profile->samples.count; id++)
			study->own[study_node(study, side, id)].of[side] +=
				study_factor(study, side) * study_weight(study, side, id) *
				(double)profile_value(from->profile, id, from->metric);
	}
	study->costs = diff_tree_costs(study->tree, study->own);

	Pair whole = study_whole(study);
	study->judges_shares = scale.rule == RULE_SHARES || study->weights ||
	                       (study->may_do_other_work &&
	                        fabs(pair_rise(whole)) <= LEVEL_TOTALS * whole.of[BEFORE]);
}

void study_clear(Study *study)
{
	g_clear_pointer(&study->own, g_free);
	g_clear_pointer(&study->costs, g_free);
}
