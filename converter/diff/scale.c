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
#define MOST_HOSTS 0.8

#define SAME_LENGTH 0.005
#define SHORTEST_TIMED_NS NS_PER_SECOND

static unsigned count_busy_cpus(double cpu_ns, double duration_ns)
{
	if (duration_ns <= 0)
		return 0;
	double used = cpu_ns / duration_ns;
	double cpus = CLAMP(round(used), 1, UINT_MAX), slack = fmin(cpus, 2);
	bool is_whole =
		used >= cpus - slack * LESS_THAN_BUSY && used <= cpus + slack * MORE_THAN_BUSY;
	return is_whole ? (unsigned)cpus : 0;
}

static void set_busy_cpus(const Profile *profile, DifferenceSide *side, unsigned cpus)
{
	side->busy_cpus = cpus;
	side->is_saturated =
		cpus || profile->demands[DEMAND_FULL] > profile->demands[DEMAND_PARTIAL];
}

void scale_gather_facts(const Profile *profile, DifferenceSide *side)
{
	MetricId cpu = profile_role_metric(profile, METRIC_CPU);
	int64_t cpu_ns = cpu == NO_METRIC ? 0 : profile_total(profile, cpu);

	side->duration_ns = time_set_length_ns(&profile->covered);
	side->is_whole_run = profile->extent == EXTENT_WHOLE_RUN;
	side->is_range = profile_selected_from_ns(profile) > 1;
	set_busy_cpus(profile, side, count_busy_cpus((double)cpu_ns, (double)side->duration_ns));
	side->host_ns = (double)side->duration_ns;
	side->runs = profile->whole_runs;
	side->assessment = assessment_new(profile);
	side->faults = verdict_faults(side->assessment);
}

/* The mean of a fleet may be a whole number by chance, so nearly each of its hosts must have one.
 */
static unsigned count_busy_cpus_of_hosts(const Roster *roster, Side side, const Profile *profile)
{
	MetricId cpu = profile_role_metric(profile, METRIC_CPU);
	g_autofree uint32_t *hosts = roster_index_labels(roster, profile);
	g_autofree double *cpu_ns = g_new0(double, roster->hosts->len);
	double busy_hosts = 0, cpus = 0;

	for (SampleId id = 1; cpu != NO_METRIC && id <= profile->samples.count; id++)
		if (hosts[profile_sample(profile, id).labels] != NO_HOST)
			cpu_ns[hosts[profile_sample(profile, id).labels]] +=
				(double)profile_value(profile, id, cpu);
	for (guint i = 0; i < roster->hosts->len; i++) {
		const Host *host = roster_host(roster, i);
		unsigned own = count_busy_cpus(cpu_ns[i], host->exposures[EXPOSURE_TIME].of[side]);

		busy_hosts += own && !host->is_left_out;
		cpus += host->is_left_out ? 0 : own;
	}
	return busy_hosts > MOST_HOSTS * roster_exposure(roster, EXPOSURE_PRESENCE).of[side]
	               ? (unsigned)round(cpus / busy_hosts)
	               : 0;
}

void scale_gather_host_facts(const Roster *roster, Side side, const Profile *profile,
                             DifferenceSide *facts)
{
	facts->host_ns = roster_exposure(roster, EXPOSURE_TIME).of[side];
	facts->runs = (unsigned)roster_exposure(roster, EXPOSURE_RUNS).of[side];
	if (facts->hosts == 1 || facts->host_ns == 0)
		facts->duration_ns = (int64_t)facts->host_ns;
	set_busy_cpus(profile, facts, count_busy_cpus_of_hosts(roster, side, profile));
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
	double longer = study->sides[AFTER].facts->host_ns / study->sides[BEFORE].facts->host_ns;

	return (Scale){ RULE_PER_SECOND, reason, longer * as_they_are(study, NULL).factor };
}

static Scale per_run(const Study *study)
{
	unsigned before = study->sides[BEFORE].facts->runs;
	unsigned after = study->sides[AFTER].facts->runs;
	Scale scale = as_they_are(study, "since both are whole runs");

	if (before == after || !before || !after)
		return scale;
	return (Scale){ RULE_PER_RUN, "since they add up different numbers of whole runs",
		        scale.factor * after / before };
}

/* For what does not grow with time. */
static Scale per_host(const Study *study, const char *reason)
{
	Pair hosts = roster_exposure(study->roster, EXPOSURE_PRESENCE);
	Scale scale = as_they_are(study, reason);

	if (!study->roster->has_repeats)
		return scale;
	return (Scale){ RULE_PER_HOST, reason, scale.factor * hosts.of[AFTER] / hosts.of[BEFORE] };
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

static int64_t length_of_run(const Study *study, Side side)
{
	const DifferenceSide *facts = study->sides[side].facts;

	return study->roster->has_repeats ? (int64_t)(facts->host_ns / MAX(facts->runs, 1))
	                                  : facts->duration_ns;
}

/* Whole runs of one length, such as those of a benchmark that goes on for a given time. */
static bool are_timed(const Study *study)
{
	int64_t before_ns = length_of_run(study, BEFORE);
	int64_t after_ns = length_of_run(study, AFTER);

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
		return per_host(study, "since what is in use does not add up over time");
	if (!before->duration_ns && !after->duration_ns)
		return per_host(study, "since neither says how long it ran");
	if (!before->duration_ns || !after->duration_ns)
		return per_host(study, before->duration_ns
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

Exposure scale_choose_exposure(const Study *study, Normalization normalization)
{
	const DifferenceSide *before = study->sides[BEFORE].facts;
	const DifferenceSide *after = study->sides[AFTER].facts;

	if (normalization == NORMALIZE_DURATION)
		return EXPOSURE_TIME;
	if (before->is_whole_run && after->is_whole_run)
		return EXPOSURE_RUNS;
	bool grows = metric_role(study) != METRIC_LEVEL ||
	             (is_held(study) && before->is_range && after->is_range);

	return grows && before->duration_ns && after->duration_ns ? EXPOSURE_TIME
	                                                          : EXPOSURE_PRESENCE;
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
