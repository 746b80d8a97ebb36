/* How observations add to a profile's metrics. profile.h has the functions. */
#include <string.h>

#include "common/base/clock.h"
#include "common/base/error.h"
#include "converter/profile/profile.h"
#include "converter/profile/timeline.h"

/* Between two samples that are further apart, part of the input may be missing. */
#define LONGEST_TURN_NS (800 * NS_PER_MS)

void profile_add_value(Profile *profile, SampleId sample, MetricValue value)
{
	GArray *values = profile_metric(profile, value.metric)->values;

	if (sample >= values->len)
		g_array_set_size(values, sample + 1);
	int64_t *sum = &g_array_index(values, int64_t, sample);
	*sum = add_saturating(*sum, value.value);
}

void profile_mark_overflow(Profile *profile, MetricId metric)
{
	g_array_index(profile->metrics, Metric, metric).has_overflowed = true;
}

static void add_observed_value(Profile *profile, SampleId sample, MetricValue value)
{
	Metric *metric = &g_array_index(profile->metrics, Metric, value.metric);
	int64_t *bound = value.value < 0 ? &metric->losses : &metric->gains;

	/* The lowest number has no opposite. */
	metric->has_overflowed |=
		__builtin_add_overflow(*bound, value.value, bound) || *bound == INT64_MIN;
	profile_add_value(profile, sample, value);
}

bool profile_check_sums(const Profile *profile, const char *input, GError **error)
{
	for (MetricId id = 0; id < profile->metrics->len; id++)
		if (profile_metric(profile, id)->has_overflowed)
			return fail(error, ERROR_LIMIT,
			            "%s: the values of '%s' add up to more than 2^63 - 1; look for "
			            "a wrong value, or convert fewer inputs at once",
			            input, profile_metric_name(profile, id));
	return true;
}

static void add_to_wall(Profile *profile, MetricId part)
{
	MetricId wall = profile_role_metric(profile, METRIC_WALL);

	if (part == NO_METRIC)
		return;
	for (SampleId sample = 1; sample <= profile->samples.count; sample++)
		add_observed_value(profile, sample,
		                   (MetricValue){ wall, profile_value(profile, sample, part) });
	g_array_index(profile->metrics, Metric, wall).left_out +=
		profile_metric(profile, part)->left_out;
	timeline_add_metric(profile->timeline, part, wall);
}

void profile_fill_wall(Profile *profile)
{
	add_to_wall(profile, profile_role_metric(profile, METRIC_CPU));
	add_to_wall(profile, profile_role_metric(profile, METRIC_WAIT));
}

bool observation_adds_to(const Profile *profile, const Observation *observation, MetricRole role)
{
	for (size_t i = 0; i < observation->value_count; i++)
		if (profile_metric(profile, observation->values[i].metric)->role == role)
			return true;
	return false;
}

bool observation_is_other_sample(const Profile *profile, const Observation *observation)
{
	for (size_t i = 0; i < observation->value_count; i++)
		if (!profile_metric(profile, observation->values[i].metric)->is_declared)
			return false;
	/* Sums of tasks' time have no thread, and would thin out the share of what is lost. */
	return profile_thread(profile, observation->sample.thread).tid;
}

static void describe_recording(Profile *profile, const Observation *observation)
{
	RecordingTraits *recording = &profile->recordings.current;

	for (size_t i = 0; i < observation->value_count; i++) {
		MetricRole role = profile_metric(profile, observation->values[i].metric)->role;

		recording->has_samples |= role == METRIC_SAMPLES;
		recording->has_cpu |= role == METRIC_CPU;
		recording->records_waits |= role == METRIC_WAIT || role == METRIC_WALL;
	}
}

static void count_turn(Profile *profile, const Observation *observation)
{
	ThreadId thread = observation->sample.thread;

	if (!observation->continuity.sleeps || observation->duration_ns)
		return;
	g_array_set_size(profile->turns, MAX(profile->turns->len, thread + 1));
	Turns *turns = &g_array_index(profile->turns, Turns, thread);
	int64_t awake_ns = observation->time_ns - turns->last_ns;

	void *tid = GUINT_TO_POINTER(profile_thread(profile, thread).tid);

	/* Meanwhile it has run under another name. */
	if (g_hash_table_lookup(profile->last_names, tid) != GUINT_TO_POINTER(thread))
		g_hash_table_insert(profile->last_names, tid, GUINT_TO_POINTER(thread));
	else if (observation->continuity.sleeps == SLEEPS_NONE && awake_ns >= 0 &&
	         awake_ns < LONGEST_TURN_NS) {
		turns->awake_ns += awake_ns;
		turns->ran_ns += CLAMP(profile->recordings.current.period_ns, 0, LONGEST_TURN_NS);
	}
	turns->last_ns = observation->time_ns;
}

static void tell_onlooker(const Profile *profile, const Observation *observation, SampleId sample)
{
	if (profile->onlooker.see)
		profile->onlooker.see(observation, sample, profile->onlooker.context);
}

static bool observe(Profile *profile, const Observation *observation)
{
	const Selection *selection = &profile->selection;

	if (observation->time_ns < selection->from_ns || observation->time_ns >= selection->to_ns)
		return false;
	bool is_accepted = observation->shadow != SHADOW_OF_REFUSED &&
	                   selection_accepts(profile, observation->sample);

	if (!is_accepted || observation->shadow) {
		for (size_t i = 0; i < observation->value_count; i++)
			g_array_index(profile->metrics, Metric, observation->values[i].metric)
				.left_out += (double)observation->values[i].value;
		tell_onlooker(profile, observation, 0);
		if (is_accepted)
			count_turn(profile, observation);
		else
			g_hash_table_remove(
				profile->last_names,
				GUINT_TO_POINTER(
					profile_thread(profile, observation->sample.thread).tid));
		return false;
	}
	SampleId sample = interner_add(&profile->samples, &observation->sample, NULL);
	profile->quality.observed = sample;
	tell_onlooker(profile, observation, sample);
	count_turn(profile, observation);
	if (!observation->is_off_timeline)
		periods_widen(profile->fleet.label_times, observation->sample.labels,
		              (Period){ observation->time_ns, observation->time_ns });
	for (size_t i = 0; i < observation->value_count; i++)
		add_observed_value(profile, sample, observation->values[i]);
	if (profile->timeline && observation->time_ns > 0 && !observation->is_off_timeline) {
		int64_t end_ns = observation->time_ns;
		TimelineRow row = { end_ns - CLAMP(observation->duration_ns, 0, end_ns - 1), end_ns,
			            .sample = sample };

		for (size_t i = 0; i < observation->value_count; i++)
			if (observation->values[i].metric ==
			    profile_role_metric(profile, METRIC_SAMPLES))
				pulse_add(&profile->timeline->pulse, end_ns,
				          observation->values[i].value);
		timeline_add(profile->timeline, row, observation->values, observation->value_count,
		             profile->samples.count);
	}
	return true;
}

/* 0 if it has its own, or the profile has none. */
static int64_t missing_wall_ns(const Profile *profile, const Observation *observation)
{
	bool has_wall = profile_role_metric(profile, METRIC_WALL) != NO_METRIC;
	int64_t ns = 0;

	for (size_t i = 0; has_wall && i < observation->value_count; i++) {
		MetricValue value = observation->values[i];
		MetricRole role = profile_metric(profile, value.metric)->role;

		if (role == METRIC_WALL)
			return 0;
		if (role == METRIC_CPU || role == METRIC_WAIT)
			ns = add_saturating(ns, value.value);
	}
	return ns;
}

bool profile_observe(Profile *profile, const Observation *observation)
{
	MetricValue wall = { profile_role_metric(profile, METRIC_WALL),
		             missing_wall_ns(profile, observation) };
	MetricValue values[observation->value_count + 1];
	Observation whole = *observation;

	if (wall.value) {
		memcpy(values, observation->values, observation->value_count * sizeof *values);
		values[whole.value_count++] = wall;
		whole.values = values;
	}
	if (!observe(profile, &whole))
		return false;
	describe_recording(profile, observation);
	return true;
}

int64_t profile_total(const Profile *profile, MetricId metric)
{
	int64_t total = 0;

	for (SampleId sample = 1; sample <= profile->samples.count; sample++)
		total = add_saturating(total, profile_value(profile, sample, metric));
	return total;
}
