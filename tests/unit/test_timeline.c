#include "tests/unit/unit.h"

#include "common/base/clock.h"
#include "converter/export/shared/sequence.h"
#include "converter/profile/markers.h"
#include "converter/profile/rewrite.h"
#include "converter/profile/thread_spans.h"

static const int64_t START_NS = 1700000000 * NS_PER_SECOND;
static const SequenceRules ROOMY = {
	.step_cost = 1, .steps_budget = SIZE_MAX, .stack_cost = 1000, .stacks_budget = SIZE_MAX
};

/* Sample i is at millisecond i, in "main;fN" of thread N % 2 + 1, where N = i % `leaves`. It weighs
 * N + 1. */
static Profile *make_profile(int64_t samples, uint32_t leaves)
{
	Profile *profile = profile_new();
	MetricId metric = profile_add_metric(profile, "samples", "count");
	StackId root = profile_add_stack(profile, 0, profile_add_synthetic_frame(profile, "main"));
	g_autofree Sample *kinds = g_new0(Sample, leaves);

	profile_keep_timeline(profile);
	for (uint32_t i = 0; i < leaves; i++) {
		g_autofree char *name = g_strdup_printf("f%u", i);

		kinds[i].stack = profile_add_stack(profile, root,
		                                   profile_add_synthetic_frame(profile, name));
		kinds[i].thread = profile_add_thread(profile, (Thread){ .tid = i % 2 + 1 });
	}
	for (int64_t i = 0; i < samples; i++)
		profile_observe(profile,
		                &(Observation){ kinds[i % leaves], START_NS + i * NS_PER_MS,
		                                &(MetricValue){ metric, i % leaves + 1 },
		                                .value_count = 1 });
	return profile;
}

static void check_rows_add_up(const Profile *profile)
{
	g_autofree int64_t *sums = g_new0(int64_t, profile->samples.count + 1);

	for (guint row = 0; row < profile->timeline->rows->len; row++)
		sums[timeline_row(profile->timeline, row).sample] +=
			timeline_value(profile->timeline, row, 0);
	for (SampleId id = 1; id <= profile->samples.count; id++)
		assert_int_equal(sums[id], profile_value(profile, id, 0));
}

TEST(too_many_rows_are_merged_with_their_neighbours)
{
	const int64_t count = TIMELINE_MAX_ROWS + 1000;
	g_autoptr(Profile) profile = make_profile(count, 4);
	const Timeline *timeline = profile->timeline;
	g_autofree ThreadSpan *spans = profile_thread_spans(profile);

	assert_int_equal(timeline->observed, count);
	assert_in_range(timeline->rows->len, TIMELINE_MAX_ROWS / 8, TIMELINE_MAX_ROWS / 2 + 1000);
	assert_in_range(timeline->merged_ns, 4 * NS_PER_MS, 40 * NS_PER_MS);
	for (guint row = 0; row < timeline->rows->len; row++)
		assert_true(timeline_row(timeline, row).end_ns -
		                    timeline_row(timeline, row).start_ns <
		            timeline->merged_ns);
	check_rows_add_up(profile);
	assert_int_equal(spans[2].first_ns, START_NS + NS_PER_MS);
	assert_int_equal(spans[2].last_ns, START_NS + (count - 1) * NS_PER_MS);
}

/* A sample each millisecond, of 1,000 stacks in turn. For 300 ms there are three times as many. */
TEST(the_rows_of_a_spike_are_not_merged)
{
	const int64_t spike_ms = 200 * 1000;
	g_autoptr(Profile) profile = make_profile(1000, 1000);
	const Timeline *timeline = profile->timeline;
	int64_t in_spike = 0;

	timeline_renumber(profile->timeline, (SampleId[1001]){ 0 });
	pulse_clear(&profile->timeline->pulse);
	for (int64_t ms = 0; ms < TIMELINE_MAX_ROWS; ms++)
		for (int i = ms >= spike_ms && ms < spike_ms + 300 ? 3 : 1; i > 0; i--)
			profile_observe(profile,
			                &(Observation){ profile_sample(profile, ms % 1000 + 1),
			                                START_NS + ms * NS_PER_MS,
			                                &(MetricValue){ 0, 1 }, .value_count = 1 });

	assert_true(timeline->merged_ns > NS_PER_SECOND);
	assert_int_equal(timeline->sparing.episodes->len, 1);
	for (guint i = 0; i < timeline->rows->len; i++) {
		TimelineRow row = timeline_row(timeline, i);
		int64_t ms = (row.start_ns - START_NS) / NS_PER_MS;

		in_spike += !row.is_merged && ms >= spike_ms && ms < spike_ms + 300;
	}
	assert_int_equal(in_spike, 900);
}

TEST(a_pulse_widens_its_cells_and_keeps_its_samples)
{
	Pulse pulse = { 0 };
	uint64_t sum = 0;

	for (int64_t hour = 24; hour >= 0; hour--)
		pulse_add(&pulse, START_NS + hour * 3600 * NS_PER_SECOND, hour + 1);

	assert_int_equal(pulse.cell_ns, 200 * NS_PER_MS);
	for (guint i = 0; i < pulse.counts->len; i++)
		sum += g_array_index(pulse.counts, uint32_t, i);
	assert_int_equal(sum, 325);
	assert_int_equal(g_array_index(pulse.counts, uint32_t, pulse.counts->len - 1), 25);
	assert_int_equal(
		g_array_index(pulse.counts, uint32_t, START_NS / pulse.cell_ns - pulse.first), 1);
	pulse_clear(&pulse);
}

static bool flatten_second_thread(G_GNUC_UNUSED Profile *profile, Sample *sample,
                                  G_GNUC_UNUSED void *context)
{
	sample->stack = 0;
	return sample->thread == 2;
}

TEST(rows_follow_their_samples_through_a_rewrite)
{
	g_autoptr(Profile) profile = make_profile(8, 4);

	profile_rewrite_samples(profile, flatten_second_thread, NULL);

	assert_int_equal(profile->timeline->rows->len, 4);
	for (guint row = 0; row < 4; row++) {
		assert_int_equal(timeline_row(profile->timeline, row).end_ns,
		                 START_NS + (2 * row + 1) * NS_PER_MS);
		assert_int_equal(timeline_value(profile->timeline, row, 0), row % 2 ? 4 : 2);
	}
	check_rows_add_up(profile);
}

TEST(markers_are_clipped_to_the_selection_and_bounded)
{
	g_autoptr(Profile) profile = make_profile(0, 1);

	profile->selection = (Selection){ .from_ns = 10, .to_ns = 20 };
	profile_add_marker(profile, &(NewMarker){ .name = "early", .start_ns = 1, .end_ns = 9 });
	for (int i = 0; i < TIMELINE_MAX_MARKERS + 3; i++)
		profile_add_marker(profile,
		                   &(NewMarker){ .name = "long", .start_ns = 1, .end_ns = 30 });

	assert_int_equal(profile->timeline->markers->len, TIMELINE_MAX_MARKERS);
	assert_int_equal(profile->timeline->dropped_markers, 3);
	assert_int_equal(g_array_index(profile->timeline->markers, Marker, 0).start_ns, 10);
	assert_int_equal(g_array_index(profile->timeline->markers, Marker, 0).end_ns, 20);
}

/* Checks the total, and gives the part of it that was pruned. */
static int64_t pruned_value(const Sequence *sequence)
{
	int64_t total = 0, pruned = 0;

	for (guint i = 0; i < sequence->steps->len; i++) {
		total += sequence_step(sequence, i)->value;
		pruned += sequence_step(sequence, i)->is_pruned ? sequence_step(sequence, i)->value
		                                                : 0;
	}
	assert_int_equal(total, profile_total(sequence->profile, 0));
	return pruned;
}

TEST(a_sequence_gives_up_times_before_stacks)
{
	g_autoptr(Profile) profile = make_profile(10000, 100);
	SequenceRules rules = ROOMY;

	rules.steps_budget = 1000;
	g_autoptr(Sequence) merged = sequence_new(profile, &(ExportOptions){ 0 }, &rules);
	assert_in_range(merged->steps->len, 250, 1000);
	assert_int_equal(pruned_value(merged), 0);
	assert_non_null(strstr(merged->caveats->pdata[0], "were merged"));

	rules.steps_budget = 60;
	g_autoptr(Sequence) pruned = sequence_new(profile, &(ExportOptions){ 0 }, &rules);
	assert_in_range(pruned->steps->len, 30, 60);
	assert_true(pruned_value(pruned) > 0);
}

TEST(the_lightest_stacks_are_pruned)
{
	g_autoptr(Profile) profile = make_profile(100, 100);
	SequenceRules rules = ROOMY;

	rules.stacks_budget = 91 * rules.stack_cost + 999;
	g_autoptr(Sequence) sequence = sequence_new(profile, &(ExportOptions){ 0 }, &rules);

	assert_int_equal(pruned_value(sequence), 10 * 11 / 2);
	assert_int_equal(sequence->steps->len, 100);
	assert_non_null(strstr(sequence->caveats->pdata[0], "(1.1% of the total) end in [pruned]"));
}

RUN_TESTS(cmocka_unit_test(too_many_rows_are_merged_with_their_neighbours),
          cmocka_unit_test(the_rows_of_a_spike_are_not_merged),
          cmocka_unit_test(a_pulse_widens_its_cells_and_keeps_its_samples),
          cmocka_unit_test(rows_follow_their_samples_through_a_rewrite),
          cmocka_unit_test(markers_are_clipped_to_the_selection_and_bounded),
          cmocka_unit_test(a_sequence_gives_up_times_before_stacks),
          cmocka_unit_test(the_lightest_stacks_are_pruned))
