#include "converter/export/shared/sequence.h"

#include "common/base/clock.h"
#include "common/base/units.h"
#include "converter/export/shared/sequence_fit.h"
#include "converter/export/shared/waits.h"
#include "converter/profile/fleet.h"
#include "converter/profile/thread_spans.h"
#include "converter/profile/values.h"

/* A wait is cut into pieces, so that selecting a part of its time selects a part of its weight. */
enum { MAX_PIECES = 16, SHORTEST_INTERVAL_NS = 1000 };

/* Of one row or one sample. */
typedef struct {
	int64_t value;
	int64_t wait_ns; /* the part of `value` that is waiting */
	int64_t cpu_ns;
} Amounts;

typedef struct {
	Sequence *sequence;
	MetricId wait; /* NO_METRIC unless the metric shown holds waits */
	MetricId cpu;
	int64_t max_pieces;
	const LabelSetId *kept_labels; /* by LabelSetId */
} Lister;

static void choose_clock(Sequence *sequence)
{
	const Profile *profile = sequence->profile;
	g_autofree ThreadSpan *spans = profile_thread_spans(profile);
	int64_t first_ns = INT64_MAX, last_ns = 0;

	sequence->interval_ns = profile->period_ns > 0 ? profile->period_ns : NS_PER_MS;
	for (ThreadId id = 0; id <= profile->threads.count; id++) {
		first_ns = spans[id].last_ns ? MIN(first_ns, spans[id].first_ns) : first_ns;
		last_ns = MAX(last_ns, spans[id].last_ns);
	}
	if (!last_ns)
		return;
	if (profile->period_ns <= 0)
		sequence->interval_ns =
			CLAMP((last_ns - first_ns) / 1000, SHORTEST_INTERVAL_NS, NS_PER_MS);
	if (profile->start_ns > 0)
		first_ns = MIN(first_ns, profile->start_ns);
	sequence->origin_ns = MAX(first_ns - first_ns % NS_PER_MS, 0);
	sequence->has_times = true;
}

static void add_pieces(const Lister *lister, Step whole, int64_t duration_ns)
{
	const Sequence *sequence = lister->sequence;
	int64_t count = MIN(duration_ns / sequence->interval_ns, whole.value);

	count = CLAMP(count, 1, lister->max_pieces);
	for (int64_t i = 0; whole.value && i < count; i++) {
		Step piece = whole;

		if (i)
			piece.time_ns += (duration_ns - sequence->interval_ns) / (count - 1) * i;
		piece.value = whole.value / count + (i < whole.value % count);
		piece.cpu_ns = whole.cpu_ns / count + (i < whole.cpu_ns % count);
		g_array_append_val(sequence->steps, piece);
	}
}

static void add_steps(const Lister *lister, SampleId id, Amounts amounts, int64_t time_ns,
                      int64_t duration_ns)
{
	const Sequence *sequence = lister->sequence;
	Sample sample = profile_sample(sequence->profile, id);

	if (!profile_value(sequence->profile, id, sequence->metric))
		return;
	Step step = { time_ns, .stack = sample.stack, .labels = lister->kept_labels[sample.labels],
		      .track = tracks_find(&sequence->tracks, sample) };
	Step wait = step;

	wait.is_wait = true;
	if (amounts.wait_ns)
		wait.state = wait_state_of(sequence->profile, sample.labels);
	wait.value = CLAMP(amounts.wait_ns, 0, MAX(amounts.value, 0));
	step.value = amounts.value - wait.value;
	step.cpu_ns = amounts.cpu_ns;
	add_pieces(lister, step, duration_ns);
	add_pieces(lister, wait, duration_ns);
}

/* Merged rows all begin early in their slice of time, so each is moved to somewhere in its span. */
static int64_t scatter(guint row, int64_t duration_ns)
{
	const uint32_t golden_ratio = 0x9e3779b9;

	return (int64_t)((__int128)duration_ns * (uint32_t)(row * golden_ratio) >> 32);
}

static void add_rows(const Lister *lister, Amounts *timed)
{
	const Sequence *sequence = lister->sequence;
	const Timeline *timeline = sequence->profile->timeline;

	for (guint i = 0; timeline && i < timeline->rows->len; i++) {
		TimelineRow row = timeline_row(timeline, i);
		int64_t time_ns = row.start_ns - sequence->origin_ns;
		int64_t duration_ns = row.end_ns - row.start_ns;
		Amounts amounts = { timeline_value(timeline, i, sequence->metric),
			            timeline_value(timeline, i, lister->wait),
			            timeline_value(timeline, i, lister->cpu) };
		Amounts *sum = &timed[row.sample];

		if (timeline->merged_ns)
			add_steps(lister, row.sample, amounts, time_ns + scatter(i, duration_ns),
			          0);
		else
			add_steps(lister, row.sample, amounts, time_ns, duration_ns);
		sum->value = add_saturating(sum->value, amounts.value);
		sum->wait_ns = add_saturating(sum->wait_ns, amounts.wait_ns);
	}
}

static int64_t remainder_of(const Profile *profile, SampleId id, MetricId metric, int64_t timed)
{
	int64_t rest;

	if (metric == NO_METRIC ||
	    __builtin_sub_overflow(profile_value(profile, id, metric), timed, &rest))
		return 0;
	return rest;
}

/* Other labels could be so many that no steps would merge. */
static LabelSetId *choose_label_sets(const Profile *profile)
{
	LabelSetId *chosen = g_new(LabelSetId, profile->label_sets.count + 1);
	g_autofree LabelSetId *firsts = g_new(LabelSetId, profile->label_sets.count + 1);
	StringId values[FLEET_LABEL_COUNT];
	g_auto(Interner) seen;

	interner_init(&seen, sizeof values);
	for (LabelSetId set = 0; set <= profile->label_sets.count; set++) {
		bool added;

		for (size_t i = 0; i < FLEET_LABEL_COUNT; i++)
			values[i] = profile_label_value(profile, set, FLEET_LABELS[i]);
		LabelSetId *first = &firsts[interner_add(&seen, values, &added) - 1];

		chosen[set] = *first = added ? set : *first;
	}
	return chosen;
}

static void list_steps(Sequence *sequence, const SequenceRules *rules)
{
	const Profile *profile = sequence->profile;
	g_autofree Amounts *timed = g_new0(Amounts, profile->samples.count + 1);
	g_autofree LabelSetId *kept_labels = choose_label_sets(profile);
	Lister lister = { sequence, waits_metric(profile, sequence->metric),
		          profile_role_metric(profile, METRIC_CPU), 1, kept_labels };

	if (rules->has_clock && profile->timeline &&
	    values_are_nanoseconds(profile, sequence->metric))
		lister.max_pieces = CLAMP(TIMELINE_MAX_ROWS / (profile->timeline->rows->len + 1), 1,
		                          MAX_PIECES);
	sequence->has_cpu = sequence->has_times && lister.cpu != NO_METRIC &&
	                    lister.wait == NO_METRIC &&
	                    profile_metric(profile, sequence->metric)->topic == TOPIC_ANY;

	/* What is held, and has no row, is older than the input. */
	bool is_held = profile_metric(profile, sequence->metric)->topic == TOPIC_HELD;

	add_rows(&lister, timed);
	for (SampleId id = 1; id <= profile->samples.count; id++) {
		Amounts rest = { remainder_of(profile, id, sequence->metric, timed[id].value),
			         remainder_of(profile, id, lister.wait, timed[id].wait_ns), 0 };

		add_steps(&lister, id, rest, is_held ? 0 : STEP_UNTIMED, 0);
	}
}

static int compare_steps(const void *left, const void *right)
{
	const Step *a = left, *b = right;

	if (a->track != b->track)
		return a->track < b->track ? -1 : 1;
	if (a->time_ns != b->time_ns)
		return a->time_ns < b->time_ns ? -1 : 1;
	return (a->stack > b->stack) - (a->stack < b->stack);
}

/* Steps with no time follow one another, after all that have one. */
static void place_untimed_steps(Sequence *sequence)
{
	bool is_time = values_are_nanoseconds(sequence->profile, sequence->metric), any = false;
	int64_t end_ns = 0, next_ns = 0;

	for (guint i = 0; i < sequence->steps->len; i++)
		if (sequence_step(sequence, i)->time_ns != STEP_UNTIMED)
			end_ns = MAX(end_ns, add_saturating(sequence_step(sequence, i)->time_ns,
			                                    sequence->interval_ns));
	for (guint i = 0; i < sequence->steps->len; i++) {
		Step *step = sequence_step(sequence, i);

		if (!i || step[-1].track != step->track)
			next_ns = end_ns;
		if (step->time_ns != STEP_UNTIMED)
			continue;
		step->time_ns = next_ns;
		next_ns = add_saturating(next_ns,
		                         is_time ? MAX(step->value, 1) : sequence->interval_ns);
		any = true;
	}
	if (any && sequence->has_times)
		sequence_warn(sequence, "samples that have no time are shown after all the others");
	else if (any)
		g_ptr_array_add(
			sequence->caveats,
			g_strdup("the input has no times, so the order of samples means nothing"));
}

Sequence *sequence_new(const Profile *profile, const ExportOptions *options,
                       const SequenceRules *rules)
{
	Sequence *sequence = g_new(Sequence, 1);

	*sequence = (Sequence){
		.profile = profile,
		.metric = options->metric,
		.names = names_new(profile),
		.steps = g_array_new(FALSE, FALSE, sizeof(Step)),
		.merged_ns = profile->timeline ? profile->timeline->merged_ns : 0,
		.caveats = g_ptr_array_new_with_free_func(g_free),
	};
	tracks_init(&sequence->tracks, profile, options, rules->has_clock);
	choose_clock(sequence);
	list_steps(sequence, rules);
	sequence_fit(sequence, rules);
	g_array_sort(sequence->steps, compare_steps);
	place_untimed_steps(sequence);

	if (sequence->merged_ns)
		sequence_warn(sequence,
		              "to fit the viewer, samples with the same stack up to %s apart were "
		              "merged; totals are exact, and --from and --to give more detail",
		              format_duration(sequence->merged_ns).text);
	if (sequence->tracks.joined)
		sequence_warn(sequence, "to fit the viewer, the %s joined as %s",
		              format_counted(sequence->tracks.joined,
		                             "lightest thread or group was",
		                             "lightest threads or groups were")
		                      .text,
		              OTHER_TRACKS_NAME);
	return sequence;
}

void sequence_free(Sequence *sequence)
{
	if (!sequence)
		return;
	names_free(sequence->names);
	tracks_clear(&sequence->tracks);
	g_array_unref(sequence->steps);
	g_ptr_array_unref(sequence->caveats);
	g_free(sequence);
}
