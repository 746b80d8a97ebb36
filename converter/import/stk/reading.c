#include "converter/import/stk/reading.h"

/* Says how the stack of the last observation ended, for each metric that it added to. */
static void count_walk(Profile *profile, const StkReading *reading)
{
	const Observation *observation = &reading->observation;
	Quality *quality = &profile->quality;
	Truncation walk = reading->walk;

	for (size_t i = 0; i < observation->value_count; i++) {
		MetricValue value = observation->values[i];
		const Metric *metric = profile_metric(profile, value.metric);

		walk.samples = metric->is_declared ? reading->walk.samples : (uint64_t)value.value;
		if (metric->is_declared)
			quality_count_walk(quality, metric->name, &walk,
			                   reading->unwound_in_kernel);
		else if (metric->role == METRIC_SAMPLES)
			quality_count_walk(quality, 0, &walk, reading->unwound_in_kernel);
		else if (metric->role == METRIC_WAIT)
			quality_count_wait(quality, walk.end, value.value);
	}
}

void stk_reading_observe(Profile *profile, const StkReading *reading)
{
	int64_t time_ns = reading->observation.time_ns;

	profile->quality.other_samples +=
		observation_is_other_sample(profile, &reading->observation);
	if (!profile_observe(profile, &reading->observation))
		return;
	profile->recordings.current.records_waits |= reading->records_waits;
	if (time_ns < profile->start_ns || time_ns > profile->end_ns)
		profile_cover(profile, time_ns, time_ns);
	profile->demands[reading->demand]++;
	count_walk(profile, reading);
}

void stk_reading_observe_held(Profile *profile, const StkReading *reading)
{
	Observation observation = reading->observation;

	observation.is_off_timeline =
		observation.time_ns < profile->start_ns || observation.time_ns > profile->end_ns;
	if (profile_observe(profile, &observation))
		count_walk(profile, reading);
}
