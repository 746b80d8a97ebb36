/*
 * Finds the runs and gaps that the stretches of one input make, in whatever order they were read.
 */
#include <inttypes.h>

#include "converter/profile/fleet.h"
#include "converter/profile/profile.h"

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static int by_run_then_sequence(const void *left, const void *right)
{
	const Stretch *a = left, *b = right;

	return COMPARE(a->run_id, b->run_id) ?: COMPARE(a->first_sequence, b->first_sequence) ?: COMPARE(a->is_repeat, b->is_repeat);
}

static int by_host_then_time(const void *left, const void *right)
{
	const Stretch *a = left, *b = right;

	return COMPARE(a->host, b->host) ?: COMPARE(a->from_ns, b->from_ns) ?: COMPARE(a->is_repeat, b->is_repeat);
}

/* Takes the description. */
static void add_gap(Profile *profile, GapKind kind, const Stretch *before, const Stretch *after,
                    char *description)
{
	Gap gap = { kind, before->to_ns, after->from_ns, .description = description,
		    .host = after->host };

	if (gap.from_ns < gap.to_ns && !after->is_repeat && !before->is_sliced &&
	    !after->is_sliced && selection_narrow_gap(&profile->selection, &gap))
		quality_add_gap(&profile->quality, &gap);
	g_free(description);
}

static void find_missing_blocks(Profile *profile, GArray *stretches, const char *name)
{
	const Stretch *last = NULL;

	g_array_sort(stretches, by_run_then_sequence);
	for (guint i = 0; i < stretches->len; i++) {
		const Stretch *next = &g_array_index(stretches, Stretch, i);
		bool is_same_run = last && last->run_id == next->run_id;

		if (is_same_run && next->first_sequence > last->last_sequence + 1 &&
		    !block_set_has(&profile->trace_blocks, next->run_id, next->first_sequence - 1))
			add_gap(profile, GAP_MISSING, last, next,
			        g_strdup_printf("%s is missing blocks %" PRIu64 " to %" PRIu64
			                        " of run %016" PRIx64,
			                        name, last->last_sequence + 1,
			                        next->first_sequence - 1, next->run_id));
		if (!is_same_run || next->last_sequence > last->last_sequence)
			last = next;
	}
}

/* Agents of one host may overlap, so the one that has come furthest counts. */
static void find_pauses(Profile *profile, GArray *stretches, const char *name)
{
	const Stretch *last = NULL;

	g_array_sort(stretches, by_host_then_time);
	for (guint i = 0; i < stretches->len; i++) {
		const Stretch *next = &g_array_index(stretches, Stretch, i);
		bool is_same_host = last && last->host == next->host;

		if (is_same_host && next->run_id != last->run_id)
			add_gap(profile, GAP_NOT_RECORDING, last, next,
			        g_strdup_printf("%s has nothing between two runs of the agent",
			                        name));
		if (!is_same_host || next->to_ns > last->to_ns)
			last = next;
	}
}

/* A ring may have lost a command's start, and a range of time may leave out any part. */
static void add_extents(Profile *profile, GArray *stretches)
{
	const Selection *selection = &profile->selection;

	g_array_sort(stretches, by_run_then_sequence);
	for (guint i = 0; i < stretches->len;) {
		Stretch run = g_array_index(stretches, Stretch, i);

		for (; i < stretches->len &&
		       g_array_index(stretches, Stretch, i).run_id == run.run_id;
		     i++) {
			run.to_ns = MAX(run.to_ns, g_array_index(stretches, Stretch, i).to_ns);
			run.has_command_end |= g_array_index(stretches, Stretch, i).has_command_end;
		}
		if (run.is_repeat || run.to_ns <= selection->from_ns ||
		    run.from_ns >= selection->to_ns)
			continue;
		bool is_whole = run.first_sequence == 0 && run.has_command_end &&
		                run.from_ns >= selection->from_ns && run.to_ns <= selection->to_ns;
		profile_add_extent(profile, is_whole ? EXTENT_WHOLE_RUN : EXTENT_WINDOW);
		if (is_whole)
			host_times_add_whole_run(profile->host_times, run.host);
	}
}

static void add_host_times(Profile *profile, const GArray *stretches)
{
	for (guint i = 0; i < stretches->len; i++) {
		const Stretch *stretch = &g_array_index(stretches, Stretch, i);
		Period part = { MAX(stretch->from_ns, profile->selection.from_ns),
			        MIN(stretch->to_ns, profile->selection.to_ns) };

		if (part.from_ns < part.to_ns)
			periods_widen(profile->fleet.host_times, stretch->host, part);
	}
}

void fleet_end_input(Profile *profile, const char *input_name)
{
	add_host_times(profile, profile->fleet.stretches);
	add_extents(profile, profile->fleet.stretches);
	host_times_end_input(profile->host_times, profile->whole_runs);
	find_missing_blocks(profile, profile->fleet.stretches, input_name);
	find_pauses(profile, profile->fleet.stretches, input_name);
	g_array_set_size(profile->fleet.stretches, 0);
}

bool selection_narrow_gap(const Selection *selection, Gap *gap)
{
	if ((gap->to_ns && gap->to_ns < selection->from_ns) || gap->from_ns >= selection->to_ns)
		return false;
	if (gap->from_ns)
		gap->from_ns = MAX(gap->from_ns, selection->from_ns);
	if (gap->to_ns)
		gap->to_ns = MIN(gap->to_ns, selection->to_ns);
	return true;
}
