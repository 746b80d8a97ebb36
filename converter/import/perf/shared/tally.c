#include "converter/import/perf/shared/tally.h"
#include "converter/import/perf/shared/event_names.h"
#include "converter/import/perf/shared/tally_state.h"

PerfTally *perf_tally_new(Profile *profile, const char *name)
{
	PerfTally *tally = g_new(PerfTally, 1);

	*tally = (PerfTally){
		.profile = profile,
		.name = name,
		.events = g_array_new(FALSE, TRUE, sizeof(TalliedEvent)),
		.tasks = g_hash_table_new_full(NULL, NULL, NULL, g_free),
		.samples = profile_add_standard_metric(profile, METRIC_SAMPLES),
		.cpu_source = NO_METRIC,
		.wait = NO_METRIC,
		.wall = profile_role_metric(profile, METRIC_WALL),
		.follows_cpu_profile = profile_role_metric(profile, METRIC_CPU) != NO_METRIC,
	};
	g_array_set_size(tally->events, 1);
	return tally;
}

void perf_tally_free(PerfTally *tally)
{
	if (!tally)
		return;
	g_array_unref(tally->events);
	g_hash_table_unref(tally->tasks);
	g_free(tally);
}

static void name_event(Profile *profile, TalliedEvent *event, const char *name)
{
	g_autofree char *on_all_cores = event_name_on_all_cores(name);

	event->is_named = true;
	event->is_off_cpu = event_name_is_off_cpu(name) && !event->lacks_periods;
	event->fires_at_switch = event_name_fires_at_switch(name);
	event->labels = profile_add_label(profile, 0, "event", name);
	const char *unit = event->counts_ns || event->is_off_cpu ? "nanoseconds" : "count";

	event->total = profile_add_metric(profile, on_all_cores ?: name, unit);
	event->metric = profile_add_metric(profile, name, unit);
}

uint32_t perf_tally_add_event(PerfTally *tally, const TallyEvent *added)
{
	Profile *profile = tally->profile;
	TalliedEvent event = { NO_METRIC,
		               NO_METRIC,
		               .counts_ns = added->counts_ns,
		               .lacks_periods = added->lacks_periods,
		               .interval_ns = added->interval_ns,
		               .rank = added->rank };

	if (tally->events->len > PERF_MAX_EVENTS)
		return 0;
	if (added->name)
		name_event(profile, &event, added->name);
	else if (!added->lacks_periods)
		event.metric = event.total = profile_add_metric(profile, "period", "count");
	/* A second clock would count the same time again. */
	if (tally->cpu_source == NO_METRIC && (added->counts_ns || added->interval_ns)) {
		tally->cpu_source = event.total;
		tally->cpu = profile_add_standard_metric(profile, METRIC_CPU);
		profile_set_period(profile, added->interval_ns);
	}
	if (event.is_off_cpu && !tally->block_source)
		tally->block_source = BLOCKS_FROM_OFF_CPU;
	g_array_append_val(tally->events, event);
	return tally->events->len - 1;
}

static bool add_sample(PerfTally *tally, const TallySample *sample, int64_t period)
{
	const TalliedEvent *event = tally_event(tally, sample->event);
	MetricValue values[4] = { { tally->samples, 1 } };
	LabelSetId labels = tally_labels(tally, sample->event, sample->thread);
	size_t count = 1;

	tally_note_time(tally, sample->time_ns);
	tally_note_running(tally, sample);
	if (event->metric != NO_METRIC)
		values[count++] = (MetricValue){ event->metric, period };
	if (event->total != event->metric)
		values[count++] = (MetricValue){ event->total, period };
	if (event->is_named && event->total == tally->cpu_source)
		values[count++] =
			(MetricValue){ tally->cpu, event->counts_ns ? period : event->interval_ns };
	return profile_observe(tally->profile,
	                       &(Observation){ { sample->stack, sample->thread, labels, 0 },
	                                       sample->time_ns,
	                                       values,
	                                       .value_count = count });
}

void perf_tally_sample(PerfTally *tally, const TallySample *sample, const Truncation *end)
{
	Quality *quality = &tally->profile->quality;
	TalliedEvent *event = tally_event(tally, sample->event);
	int64_t period = (int64_t)MIN(sample->period, INT64_MAX);

	tally->sample_count++;
	if (event->is_off_cpu) {
		int64_t kept_ns = tally_add_off_cpu(tally, sample);

		event->kept += kept_ns > 0;
		if (end && tally->block_source == BLOCKS_FROM_OFF_CPU)
			quality->wait_ends_ns[end->end] += (double)kept_ns;
		return;
	}
	if (!add_sample(tally, sample, period))
		return;
	if (!event->kept++)
		event->first_period = period;
	event->has_uneven_periods |= period != event->first_period;
	if (end && end->end >= STACK_TOO_DEEP)
		quality_count_truncation(quality, end);
	else if (end)
		quality_count_stack(quality, end->end, 0, 1);
}

void perf_tally_loss(PerfTally *tally, uint64_t count, int64_t time_ns)
{
	const Selection *selection = &tally->profile->selection;
	g_autofree char *description =
		g_strdup_printf("%s: perf did not keep up with the kernel", tally->name);

	if (count && (!time_ns || (time_ns >= selection->from_ns && time_ns < selection->to_ns)))
		quality_add_gap(&tally->profile->quality,
		                &(Gap){ GAP_LOSS, time_ns, time_ns, MIN(count, UINT32_MAX),
		                        description,
		                        .cure = "give perf record a lower -F or a larger -m" });
}

uint64_t perf_tally_finish(PerfTally *tally)
{
	tally_end_waits(tally);
	if (tally->last_ns)
		profile_cover(tally->profile, tally->first_ns, tally->last_ns);
	tally_choose_default(tally);
	return tally->sample_count;
}
