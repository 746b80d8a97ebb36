/*
 * The default metric weighs samples by their periods, as perf report does. Samples of two events do
 * not add up to anything, so it shows one event, and a note names the others.
 */
#include "common/base/units.h"
#include "converter/import/perf/shared/event_names.h"
#include "converter/import/perf/shared/tally_state.h"

enum { MOST_EVENTS_NAMED = 4 };

static const char *name_of(const PerfTally *tally, MetricId metric)
{
	return profile_metric_name(tally->profile, metric);
}

static bool follows_time(const PerfTally *tally, const TalliedEvent *event)
{
	return event->is_named && (event_name_is_clock(name_of(tally, event->total)) ||
	                           event_name_is_cycles(name_of(tally, event->total)));
}

/* Text with no header names events in order of time, in which a clock is seldom first. */
static uint32_t rank_of(const PerfTally *tally, const TalliedEvent *event)
{
	return event->rank ?: PERF_MAX_EVENTS + 1U + !follows_time(tally, event);
}

/* The first that has samples, or NULL. */
static const TalliedEvent *leading_event(const PerfTally *tally)
{
	const TalliedEvent *first = NULL;

	for (uint32_t number = 1; number < tally->events->len; number++) {
		const TalliedEvent *event = tally_event(tally, number);

		if (event->kept && !event->is_off_cpu &&
		    (!first || rank_of(tally, event) < rank_of(tally, first)))
			first = event;
	}
	return first;
}

/* A count of even ticks has the shares of their periods, and is what a trace shows too. */
static bool is_as_good_as_a_count(const PerfTally *tally, const TalliedEvent *event)
{
	if (event->total == NO_METRIC)
		return true;
	for (uint32_t number = 1; number < tally->events->len; number++)
		if (tally_event(tally, number)->kept && tally_event(tally, number) != event)
			return false;
	if (event->lacks_periods)
		return event->total == event->metric;
	return !event->has_uneven_periods && (event->counts_ns || !event->is_named);
}

static bool has_cpu_samples(const PerfTally *tally)
{
	for (uint32_t number = 1; number < tally->events->len; number++)
		if (tally_event(tally, number)->kept &&
		    tally_event(tally, number)->total == tally->cpu_source)
			return tally->cpu_source != NO_METRIC;
	return false;
}

static MetricId choose(const PerfTally *tally, const TalliedEvent *leader)
{
	const Profile *profile = tally->profile;
	MetricId earlier = profile->default_metric;

	if (earlier != NO_METRIC && earlier != tally->samples)
		return earlier;
	if (tally->wait != NO_METRIC && (!leader || has_cpu_samples(tally)))
		return tally->wall;
	if (!leader)
		return tally->samples;
	bool is_count = is_as_good_as_a_count(tally, leader);

	if (earlier == NO_METRIC)
		return is_count ? tally->samples : leader->total;
	/* Uneven samples do not add up with those of an earlier input. */
	if (!tally->follows_cpu_profile || is_count)
		return tally->samples;
	return profile_role_metric(profile, METRIC_CPU);
}

static bool is_shown(const PerfTally *tally, const TalliedEvent *event, MetricId shown)
{
	bool is_wall = shown == tally->wall;

	if (event->is_off_cpu)
		return is_wall && tally->block_source == BLOCKS_FROM_OFF_CPU;
	if (shown == tally->samples || shown == event->total)
		return true;
	if (event->is_named && event->total == tally->cpu_source)
		return is_wall || shown == tally->cpu;
	/* These give the waits their stacks. */
	return is_wall && event->fires_at_switch && tally->block_source == BLOCKS_FROM_SWITCHES;
}

static void note_left_out(const PerfTally *tally, MetricId shown)
{
	g_autofree uint64_t *left_out = g_new0(uint64_t, tally->profile->metrics->len);
	g_autoptr(GString) list = g_string_new(NULL);
	unsigned count = 0;

	for (uint32_t number = 1; number < tally->events->len; number++) {
		const TalliedEvent *event = tally_event(tally, number);

		if (!is_shown(tally, event, shown))
			left_out[event->total == NO_METRIC ? tally->samples : event->total] +=
				event->kept;
	}
	for (MetricId metric = 0; metric < tally->profile->metrics->len; metric++)
		if (left_out[metric] && ++count <= MOST_EVENTS_NAMED)
			g_string_append_printf(
				list, "%s%s (%s)", list->len ? ", " : "", name_of(tally, metric),
				format_counted(left_out[metric], "sample", "samples").text);
	if (count > MOST_EVENTS_NAMED)
		g_string_append_printf(list, " and %u more", count - MOST_EVENTS_NAMED);
	g_autofree char *note =
		g_strdup_printf("%s: the default metric, %s, leaves out %s; choose with --metric",
	                        tally->name, name_of(tally, shown), list->str);

	if (count)
		quality_add_first_note(&tally->profile->quality, note);
}

static void note_missing_fields(const PerfTally *tally, const TalliedEvent *event)
{
	const char *name = event->is_named ? name_of(tally, event->total) : "";
	const char *lack = NULL;

	/* These have one period, unless they were told otherwise. */
	if (event->lacks_periods && !event_name_is_clock(name) && !event_name_is_tracepoint(name))
		lack = "has no periods, so all samples weigh the same";
	else if (!event->is_named && event->has_uneven_periods)
		lack = "names no event, so the periods of all that were recorded are added up";
	if (!lack)
		return;
	g_autofree char *note =
		g_strdup_printf("%s %s; print it with -F +period,+event", tally->name, lack);

	quality_add_note(&tally->profile->quality, note);
}

void tally_choose_default(const PerfTally *tally)
{
	Profile *profile = tally->profile;
	const TalliedEvent *leader = leading_event(tally);

	/* An input with nothing selected leaves the choice to the next. */
	if (!leader && tally->wait == NO_METRIC)
		return;
	profile->default_metric = choose(tally, leader);
	note_left_out(tally, profile->default_metric);
	if (leader)
		note_missing_fields(tally, leader);
	if (tally->wait != NO_METRIC && tally->cpu_source == NO_METRIC)
		quality_add_note(
			&profile->quality,
			"no event measures CPU time, so wall is only the waits; add -e cpu-clock");
}
