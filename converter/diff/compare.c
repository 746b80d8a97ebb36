#include "converter/diff/compare.h"

#include "common/base/error.h"
#include "converter/diff/merge.h"
#include "converter/diff/ranking.h"
#include "converter/diff/suspicion.h"
#include "converter/profile/timeline.h"
#include "converter/profile/values.h"

/* Of the whole: what sampling gives a few hundred samples. */
#define COARSE_SHARE 0.06

static bool has_only_costs(const StudySide *side)
{
	return values_check_costs(side->profile, side->metric, "a comparison", NULL);
}

static Comparison compare_metric(Study *study, Normalization normalization)
{
	const StudySide *sides = study->sides;
	Comparison comparison = {
		.before_total = profile_total(sides[BEFORE].profile, sides[BEFORE].metric),
		.after_total = profile_total(sides[AFTER].profile, sides[AFTER].metric),
		.of_rise = VERDICT_MORE,
		.of_fall = VERDICT_LESS,
		.changes = g_array_new(FALSE, FALSE, sizeof(FunctionChange)),
	};

	study->is_time = scale_measures_time(study);
	study_set_scale(study, (Scale){ .factor = 1 });
	if (!has_only_costs(&sides[BEFORE]) || !has_only_costs(&sides[AFTER])) {
		comparison.scale = scale_choose(study, NORMALIZE_NONE);
		return comparison;
	}
	study->may_do_other_work =
		normalization == NORMALIZE_AUTO && study->is_time && !scale_has_fixed_work(study);
	study_set_scale(study, scale_choose(study, normalization));

	g_autoptr(Noise) noise = noise_new(study, suspicion_find_highest(study));
	g_autofree Finding *findings = blame_find_causes(noise);
	comparison.scale = study->scale;
	comparison.is_exact = noise->is_exact;
	comparison.is_coarse =
		noise_of_whole(noise) > COARSE_SHARE * pair_sum(study_whole(study)) / 2;
	diff_rank(noise, findings, &comparison);
	return comparison;
}

static void compare_metrics(const Profile *before, const Profile *after, const Origins *origins,
                            Normalization normalization, Difference *difference)
{
	g_autoptr(DiffTree) tree = diff_tree_new(after);
	g_autofree uint32_t *old_nodes = g_new(uint32_t, before->stacks.count + 1);

	for (StackId id = 0; id <= before->stacks.count; id++)
		old_nodes[id] = tree->stack_nodes[origins->new_stacks[id]];
	difference->comparisons = g_new0(Comparison, difference->metric_count);
	for (MetricId id = 0; id < difference->metric_count; id++) {
		g_auto(Study) study = {
			.tree = tree,
			.sides = { { before, origins->old_metrics[id], old_nodes,
			             &difference->before },
			           { after, id, tree->stack_nodes, &difference->after } },
		};

		difference->comparisons[id] = compare_metric(&study, normalization);
	}
}

bool diff_compare(Profile *before, Profile *after, Normalization normalization,
                  Difference *difference, GError **error)
{
	g_auto(Origins) origins = { 0 };

	scale_gather_facts(before, &difference->before);
	scale_gather_facts(after, &difference->after);
	if (normalization == NORMALIZE_DURATION &&
	    (!difference->before.duration_ns || !difference->after.duration_ns))
		return fail(error, ERROR_UNSUPPORTED,
		            "%s does not say how long it is; choose another --normalize",
		            difference->before.duration_ns ? difference->after.name
		                                           : difference->before.name);
	if (!diff_merge(before, after, difference, &origins, error))
		return false;
	compare_metrics(before, after, &origins, normalization, difference);
	g_clear_pointer(&before->timeline, timeline_free);
	g_clear_pointer(&after->timeline, timeline_free);
	diff_add_widths(after, difference);
	return true;
}
