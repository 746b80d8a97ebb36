#include "converter/import/stk/samples.h"

void stk_describe_segment(StkImport *import)
{
	const TraceOrigin *origin = &import->segment->origin;
	Quality *quality = &import->profile->quality;

	if (import->is_described)
		return;
	import->is_described = true;
	g_autofree char *rate = g_strdup_printf("%u Hz", origin->frequency);
	quality_add_fact(quality, "host", origin->host);
	quality_add_fact(quality, "kernel", origin->kernel);
	quality_add_fact(quality, "architecture", origin->architecture);
	quality_add_fact(quality, "rate", rate);
	quality_add_fact(quality, "agent", origin->agent_version);
	for (size_t i = 0; i < origin->label_count; i++) {
		g_autofree char *label =
			g_strdup_printf("%s=%s", origin->labels[i].key, origin->labels[i].value);

		quality_add_fact(quality, "label", label);
	}
	if (import->described_run != import->block.run_id)
		recordings_end_one(&import->profile->recordings);
	import->described_run = import->block.run_id;
	profile_set_period(import->profile, origin->period_ns);
	import->profile->has_uneven_ticks = true;
	stk_metrics_describe(&import->metrics, import->name);
}

/*
 * A duration that reaches past the selected time keeps the part inside. False if nothing is left.
 */
static bool select_time(const Selection *selection, StoredSample *sample, bool is_duration)
{
	if (!is_duration)
		return sample->time_ns >= selection->from_ns && sample->time_ns < selection->to_ns;
	int64_t from_ns = MAX(sample->time_ns - sample->weight, selection->from_ns);
	int64_t to_ns = MIN(sample->time_ns, selection->to_ns);

	if (from_ns >= to_ns)
		return false;
	sample->weight = to_ns - from_ns;
	sample->time_ns = MIN(to_ns, selection->to_ns - 1);
	return true;
}

/* Says how the stack of the last observation ended, for each metric that it added to. */
static void count_walk(Profile *profile, const Observation *observation, Truncation walk,
                       bool unwound_in_kernel)
{
	Quality *quality = &profile->quality;

	for (size_t i = 0; i < observation->value_count; i++) {
		MetricValue value = observation->values[i];
		const Metric *metric = profile_metric(profile, value.metric);

		walk.samples = metric->is_declared ? 1 : value.value;
		if (metric->is_declared)
			quality_count_walk(quality, metric->name, &walk, unwound_in_kernel);
		else if (metric->role == METRIC_SAMPLES)
			quality_count_walk(quality, 0, &walk, unwound_in_kernel);
		else if (metric->role == METRIC_WAIT)
			quality_count_wait(quality, walk.end, value.value);
	}
}

static bool has_only_declared_metrics(const Profile *profile, const Observation *observation)
{
	for (size_t i = 0; i < observation->value_count; i++)
		if (!profile_metric(profile, observation->values[i].metric)->is_declared)
			return false;
	return true;
}

static void observe(StkImport *import, const StoredSample *sample, Observation *observation)
{
	Profile *profile = import->profile;
	bool is_known_end = sample->end < STACK_END_COUNT;
	Truncation walk = { .end = is_known_end ? sample->end : STACK_NO_UNWIND_INFO };
	StkStack stack = stk_stacks_stack(import->stacks, sample->node, walk.end >= STACK_TOO_DEEP);

	observation->sample.stack = stack.stack;
	profile->quality.other_samples += has_only_declared_metrics(profile, observation);
	if (!profile_observe(profile, observation))
		return;
	profile->recordings.current.records_waits |= import->segment->records_waits;
	if (sample->time_ns < profile->start_ns || sample->time_ns > profile->end_ns)
		profile_cover(profile, sample->time_ns, sample->time_ns);
	profile->demands[sample->demand]++;
	walk.module = stack.outermost;
	walk.why = is_known_end ? NULL : stk_unknowns_add_end(&import->unknowns);
	count_walk(profile, observation, walk, sample->unwound_in_kernel);
}

void stk_add_sample(void *context, const StoredSample *stored)
{
	StkImport *import = context;
	Profile *profile = import->profile;
	StoredSample sample = *stored;
	StkKind *kind = stk_metrics_find(&import->metrics, sample.kind);
	bool is_duration = kind && kind->is_duration;
	MetricValue values[STK_MAX_FEEDS];

	if (!select_time(&profile->selection, &sample, is_duration))
		return;
	Sample owner = stk_owners_find(&import->owners, sample.thread);

	/* The selection still gets to refuse it, and can then say what there is to choose from. */
	if (import->is_ruled_out) {
		profile->selection.accepts(profile, owner, profile->selection.context);
		return;
	}
	stk_describe_segment(import);
	Observation observation = {
		.sample = owner,
		.time_ns = sample.time_ns,
		.values = values,
		.value_count = kind ? stk_metrics_list_values(&import->metrics, kind, sample.weight,
		                                              values)
		                    : 0,
		.duration_ns = is_duration ? sample.weight : 0,
	};

	if (observation.value_count)
		observe(import, &sample, &observation);
	else
		stk_unknowns_add_sample(&import->unknowns, sample.kind);
}
