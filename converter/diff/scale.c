#include "converter/diff/scale.h"

#include <math.h>
#include <stdlib.h>

#include "common/base/clock.h"
#include "converter/diff/steady.h"
#include "converter/profile/verdict.h"
#include "converter/wording/amounts.h"

/*
 * A target that keeps one CPU busy is seen to use so much less or more; with several, twice that.
 */
#define LESS_THAN_BUSY 0.07
#define MORE_THAN_BUSY 0.03

#define SAME_LENGTH 0.005
#define SHORTEST_TIMED_NS NS_PER_SECOND

static unsigned count_busy_cpus(const Profile *profile, int64_t duration_ns)
{
	MetricId cpu = profile_role_metric(profile, METRIC_CPU);

	if (cpu == NO_METRIC || !duration_ns)
		return 0;
	double used = (double)profile_total(profile, cpu) / (double)duration_ns;
	double cpus = CLAMP(round(used), 1, UINT_MAX), slack = fmin(cpus, 2);
	bool is_whole =
		used >= cpus - slack * LESS_THAN_BUSY && used <= cpus + slack * MORE_THAN_BUSY;
	return is_whole ? (unsigned)cpus : 0;
}

void scale_gather_facts(const Profile *profile, DifferenceSide *side)
{
	side->duration_ns = time_set_length_ns(&profile->covered);
	side->is_whole_run = profile->extent == EXTENT_WHOLE_RUN;
	side->is_range = profile_selected_from_ns(profile) > 1;
	side->busy_cpus = count_busy_cpus(profile, side->duration_ns);
	side->is_saturated =
		side->busy_cpus || profile->demands[DEMAND_FULL] > profile->demands[DEMAND_PARTIAL];
	side->assessment = assessment_new(profile);
	side->faults = verdict_faults(side->assessment);
}

static MetricRole metric_role(const Study *study)
{
	const StudySide *after = &study->sides[AFTER];

	return profile_metric(after->profile, after->metric)->role;
}

static bool is_held(const Study *study)
{
	const StudySide *after = &study->sides[AFTER];

	return profile_metric(after->profile, after->metric)->topic == TOPIC_HELD;
}

static bool is_time(const Profile *profile, MetricId id)
{
	return amount_unit(profile, id).kind == AMOUNT_TIME ||
	       profile_metric(profile, id)->role == METRIC_CYCLES;
}

bool scale_measures_time(const Study *study)
{
	const StudySide *before = &study->sides[BEFORE]; /* AFTER has the metrics of both by now */
	bool has_time = before->profile->period_ns || before->profile->metrics->len == 1;

	if (metric_role(study) != METRIC_SAMPLES)
		return is_time(before->profile, before->metric);
	for (MetricId id = 0; id < before->profile->metrics->len; id++)
		has_time |= is_time(before->profile, id);
	return has_time;
}

static Scale as_they_are(const Study *study, const char *reason)
{
	int64_t before_ns = study->sides[BEFORE].profile->period_ns;
	int64_t after_ns = study->sides[AFTER].profile->period_ns;
	bool rates_matter = before_ns && after_ns && metric_role(study) == METRIC_SAMPLES;

	return (Scale){ RULE_AS_THEY_ARE, reason,
		        rates_matter ? (double)before_ns / (double)after_ns : 1 };
}

static Scale per_second(const Study *study, const char *reason)
{
	double longer = (double)study->sides[AFTER].facts->duration_ns /
	                (double)study->sides[BEFORE].facts->duration_ns;

	return (Scale){ RULE_PER_SECOND, reason, longer * as_they_are(study, NULL).factor };
}

static Scale per_run(const Study *study)
{
	unsigned before = study->sides[BEFORE].profile->whole_runs;
	unsigned after = study->sides[AFTER].profile->whole_runs;
	Scale scale = as_they_are(study, "since both are whole runs");

	if (before == after)
		return scale;
	return (Scale){ RULE_PER_RUN, "since they add up different numbers of whole runs",
		        scale.factor * after / before };
}

static Scale scale_by_shares(const Study *study, const char *reason)
{
	Pair whole = study_whole(study);

	if (whole.of[BEFORE] <= 0 || whole.of[AFTER] <= 0)
		return as_they_are(study, "since one has none of it");
	return (Scale){ RULE_SHARES, reason,
		        study->scale.factor * whole.of[AFTER] / whole.of[BEFORE] };
}

/* A target that went from one busy CPU to two was at no limit. */
static bool are_at_a_limit(const DifferenceSide *before, const DifferenceSide *after)
{
	return before->is_saturated && after->is_saturated &&
	       (!before->busy_cpus || !after->busy_cpus || before->busy_cpus == after->busy_cpus);
}

/* Whole runs of one length, such as those of a benchmark that goes on for a given time. */
static bool are_timed(const Study *study)
{
	int64_t before_ns = study->sides[BEFORE].facts->duration_ns;
	int64_t after_ns = study->sides[AFTER].facts->duration_ns;

	return study->sides[BEFORE].facts->assessment->is_sampled &&
	       before_ns >= SHORTEST_TIMED_NS &&
	       (double)llabs(after_ns - before_ns) <= SAME_LENGTH * (double)before_ns;
}

bool scale_has_fixed_work(const Study *study)
{
	return study->sides[BEFORE].facts->is_whole_run &&
	       study->sides[AFTER].facts->is_whole_run && !are_timed(study);
}

static Scale scale_by_facts(const Study *study)
{
	const DifferenceSide *before = study->sides[BEFORE].facts;
	const DifferenceSide *after = study->sides[AFTER].facts;

	if (before->is_whole_run && after->is_whole_run && are_timed(study) &&
	    are_at_a_limit(before, after) && study->is_time)
		return scale_by_shares(
			study, "since both ran equally long, with all the CPU that they could get");
	if (before->is_whole_run && after->is_whole_run)
		return per_run(study);
	if (is_held(study) && before->is_range && after->is_range && before->duration_ns &&
	    after->duration_ns)
		return per_second(study,
		                  "since each has what was allocated in its time and never freed");
	if (metric_role(study) == METRIC_LEVEL)
		return as_they_are(study, "since what is in use does not add up over time");
	if (!before->duration_ns && !after->duration_ns)
		return as_they_are(study, "since neither says how long it ran");
	if (!before->duration_ns || !after->duration_ns)
		return as_they_are(study, before->duration_ns
		                                  ? "since After does not say how long it ran"
		                                  : "since Before does not say how long it ran");
	if (are_at_a_limit(before, after) && study->is_time)
		return scale_by_shares(study, "since both used all the CPU that they could get");
	if (MAX(study->sides[BEFORE].profile->extent, study->sides[AFTER].profile->extent) ==
	    EXTENT_WINDOW)
		return per_second(study, "since they are not both known to be whole runs");
	return per_second(study,
	                  "since they may not be whole runs (if they are, pass --normalize none)");
}

Scale scale_choose(const Study *study, Normalization normalization)
{
	static const char ASKED[] = "as --normalize asks";
	Scale steady = { .rule = RULE_STEADY, .reason = ASKED };

	switch (normalization) {
	case NORMALIZE_NONE:
		return as_they_are(study, ASKED);
	case NORMALIZE_DURATION:
		return per_second(study, ASKED);
	case NORMALIZE_TOTAL:
		return scale_by_shares(study, ASKED);
	case NORMALIZE_STEADY:
		steady.factor = study->scale.factor * diff_steady_ratio(study);
		return steady.factor > 0
		               ? steady
		               : scale_by_shares(study, "since too few functions have the "
		                                        "samples for --normalize steady");
	default:
		return scale_by_facts(study);
	}
}
