#include "converter/diff/compare.h"

#include <math.h>

#include "common/base/error.h"
#include "converter/diff/merge.h"
#include "converter/diff/odd_hosts.h"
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

static bool is_weighed(const Study *study)
{
	for (guint i = 0; study->weights && i < study->roster->hosts->len; i++)
		if (pair_product(study->weights[i]) > 0 && study->weights[i].of[BEFORE] != 1)
			return true;
	return false;
}

static bool has_cause(const Study *study, const Finding *findings)
{
	for (uint32_t row = 1; row < study->tree->row_count; row++)
		if (findings[row].is_cause)
			return true;
	return false;
}

/*
 * A fleet's load moves all of its functions, so those that changed their shares are sought first.
 * Only if there are none is the whole itself a suspect.
 */
static Finding *find_causes(Study *study, Noise *noise, Comparison *comparison)
{
	Pair rest;
	g_autofree Finding *findings = blame_find_causes(noise, &rest);

	if (!noise->scatter || study->scale.rule == RULE_SHARES || !noise_load_differs(noise, rest))
		return g_steal_pointer(&findings);
	if (has_cause(study, findings)) {
		comparison->load_ratio =
			pair_product(rest) > 0 ? rest.of[AFTER] / rest.of[BEFORE] : 0;
		return g_steal_pointer(&findings);
	}
	study->judges_shares = false;
	study->is_alike = true;
	return blame_find_causes(noise, &rest);
}

static Comparison compare_metric(Study *study, Normalization normalization)
{
	const StudySide *sides = study->sides;
	Comparison comparison = {
		.before_total = profile_total(sides[BEFORE].profile, sides[BEFORE].metric),
		.after_total = profile_total(sides[AFTER].profile, sides[AFTER].metric),
		.is_weighed = is_weighed(study),
		.of_rise = VERDICT_MORE,
		.of_fall = VERDICT_LESS,
		.changes = g_array_new(FALSE, FALSE, sizeof(FunctionChange)),
	};

	study->is_time = scale_measures_time(study);
	study_set_scale(study, (Scale){ .factor = 1 });
	if (!has_only_costs(&sides[BEFORE]) || !has_only_costs(&sides[AFTER])) {
		comparison.scale = scale_choose(study, NORMALIZE_NONE);
		comparison.before_compared =
			comparison.scale.factor * study_whole(study).of[BEFORE];
		comparison.after_compared = study_whole(study).of[AFTER];
		return comparison;
	}
	study->may_do_other_work =
		normalization == NORMALIZE_AUTO && study->is_time && !scale_has_fixed_work(study);
	study_set_scale(study, scale_choose(study, normalization));

	g_autoptr(HostCosts) hosts = study->weights ? host_costs_new(study) : NULL;
	g_autoptr(Noise) noise = noise_new(study, suspicion_find_highest(study), hosts);
	g_autofree Finding *findings = find_causes(study, noise, &comparison);
	comparison.scale = study->scale;
	comparison.before_compared = study_whole(study).of[BEFORE];
	comparison.after_compared = study_whole(study).of[AFTER];
	comparison.odd_hosts = hosts ? odd_hosts_find(study, hosts, noise->weights) : NULL;
	comparison.is_exact = noise->is_exact;
	comparison.is_coarse =
		noise_of_whole(noise) > COARSE_SHARE * pair_sum(study_whole(study)) / 2;
	diff_rank(noise, findings, &comparison);
	return comparison;
}

/* For the pictures. What rounding takes from one sample goes to the next. */
static void apply_weights(Profile *both, MetricId metric, const Study *study, Side side)
{
	GArray *values = profile_metric(both, metric)->values;
	double owed = 0;

	for (SampleId id = 1; id < values->len; id++) {
		int64_t *value = &g_array_index(values, int64_t, id);
		uint32_t host = study_host(study, AFTER, id);

		if (host == NO_HOST || study->weights[host].of[side] == 1 || !*value)
			continue;
		double exact = (double)*value * study->weights[host].of[side] + owed;

		*value = (int64_t)CLAMP(floor(exact + 0.5), -0x1p62, 0x1p62);
		owed = exact - floor(exact + 0.5);
	}
}

static void compare_metrics(const Profile *before, Profile *after, const Origins *origins,
                            const Roster *roster, Normalization normalization,
                            Difference *difference)
{
	g_autoptr(DiffTree) tree = diff_tree_new(after);
	g_autofree uint32_t *old_nodes = g_new(uint32_t, before->stacks.count + 1);
	g_autofree uint32_t *old_hosts = roster_index_labels(roster, before);
	g_autofree uint32_t *new_hosts = roster_index_labels(roster, after);

	for (StackId id = 0; id <= before->stacks.count; id++)
		old_nodes[id] = tree->stack_nodes[origins->new_stacks[id]];
	difference->comparisons = g_new0(Comparison, difference->metric_count);
	for (MetricId id = 0; id < difference->metric_count; id++) {
		g_auto(Study) study = {
			.tree = tree,
			.sides = { { before, origins->old_metrics[id], old_nodes,
			             &difference->before, old_hosts },
			           { after, id, tree->stack_nodes, &difference->after,
			             new_hosts } },
			.roster = roster,
		};

		study.exposure = scale_choose_exposure(&study, normalization);
		g_autofree Pair *weights =
			roster->has_repeats ? roster_weigh(roster, normalization == NORMALIZE_NONE
		                                                           ? EXPOSURE_PRESENCE
		                                                           : study.exposure)
					    : NULL;

		study.weights = weights;
		difference->comparisons[id] = compare_metric(&study, normalization);
		if (!weights)
			continue;
		apply_weights(after, id, &study, AFTER);
		apply_weights(after, difference_before_metric(difference, id), &study, BEFORE);
	}
}

static void gather_facts(const Profile *profile, const Roster *roster, Side side,
                         DifferenceSide *facts)
{
	scale_gather_facts(profile, facts);
	if (roster->has_repeats || facts->is_label)
		scale_gather_host_facts(roster, side, profile, facts);
}

bool diff_compare(Profile *before, Profile *after, Normalization normalization,
                  Difference *difference, GError **error)
{
	g_auto(Origins) origins = { 0 };
	g_autoptr(Roster) roster = roster_new(before, after);

	roster_describe(roster, difference);
	gather_facts(before, roster, BEFORE, &difference->before);
	gather_facts(after, roster, AFTER, &difference->after);
	if (normalization == NORMALIZE_DURATION &&
	    (!difference->before.duration_ns || !difference->after.duration_ns))
		return fail(error, ERROR_UNSUPPORTED,
		            "%s does not say how long it is; choose another --normalize",
		            difference->before.duration_ns ? difference->after.name
		                                           : difference->before.name);
	if (!diff_merge(before, after, difference, &origins, error))
		return false;
	compare_metrics(before, after, &origins, roster, normalization, difference);
	g_clear_pointer(&before->timeline, timeline_free);
	g_clear_pointer(&after->timeline, timeline_free);
	diff_add_widths(after, difference);
	return true;
}
