/* Inventories that are too long for the smallest segments. */
#include "tests/unit/trace_recording.h"

#include "agent/source/inventory.h"

enum { SIZE = 1000, MOST_ENTRIES = TRACE_MIN_SEGMENT_SIZE / 64 };

static const TraceOrigin ORIGIN = {
	"host", "", "", "", "", NULL, 0, 1000, NS_PER_MS, HEAP_METRICS, G_N_ELEMENTS(HEAP_METRICS)
};

/* Each of `count` holdings is born a millisecond after the last, and the stacks take turns. */
static void write_holdings(Recording *recording, guint count, guint stack_count, size_t depth)
{
	g_autofree KeptSample *stacks = g_new(KeptSample, stack_count);
	g_autofree FrameKey *keys = g_new(FrameKey, stack_count * depth);
	g_autoptr(GArray) holdings = g_array_new(FALSE, FALSE, sizeof(Holding));
	ModuleTable *modules = module_table_new();

	for (size_t i = 0; i < stack_count * depth; i++)
		keys[i] = (FrameKey){ 0, TRACE_FRAME_EXACT, 4 * i };
	for (guint i = 0; i < stack_count; i++)
		stacks[i] = (KeptSample){ 1,
			                  1,
			                  .thread_name = "t",
			                  .frames = &keys[i * depth],
			                  .frame_count = depth,
			                  .modules = modules };
	for (guint i = 0; i < count; i++)
		g_array_append_vals(holdings,
		                    &(Holding){ &stacks[i % stack_count],
		                                recording->now_ns += NS_PER_MS, SIZE, 2.5 },
		                    1);
	inventory_write(recording->writer, 1, HEAP_OF_MALLOC, recording->now_ns, holdings);
	module_table_free(modules);
}

static double total_of(const Profile *profile, const char *metric)
{
	return (double)profile_total(profile, profile_find_metric(profile, metric));
}

TEST(joining_keeps_each_stacks_bytes_and_their_spread_over_time)
{
	g_autoptr(Recording) recording = recording_new_from(&ORIGIN, 1, TRACE_MIN_SEGMENT_SIZE);
	g_autoptr(Profile) early = profile_new();

	write_holdings(recording, 100000, 4, 1);
	g_autoptr(Profile) profile = finish_and_import(recording);
	Cursor cursor = cursor_over(recording->bytes->data, recording->bytes->len);

	assert_in_range(recording->bytes->len, 1, 8 * MOST_ENTRIES);
	assert_int_equal(profile->samples.count, 4);
	for (SampleId id = 1; id <= 4; id++)
		assert_int_equal(
			profile_value(profile, id, profile_find_metric(profile, "inuse_space")),
			25000 * SIZE);
	quality_judge(&profile->quality, profile_add_string(profile, "inuse_space"));
	assert_int_equal(quality_user_stacks(&profile->quality), 100000);

	early->selection.to_ns = profile->start_ns + 30 * NS_PER_SECOND;
	assert_true(stk_importer.read(&(ByteSource){ "input", read_cursor, &cursor }, early, NULL));
	stk_importer.finish(early);
	assert_in_range(total_of(early, "inuse_space"), 29000 * SIZE, 31000 * SIZE);
}

TEST(too_many_stacks_keep_their_sum_across_segments)
{
	g_autoptr(Recording) recording = recording_new_from(&ORIGIN, 1, TRACE_MIN_SEGMENT_SIZE);

	recording->name_size = 200;
	write_holdings(recording, 7, 7, 1);
	write_holdings(recording, 20000, 20000, 1);
	g_autoptr(Profile) profile = finish_and_import(recording);

	assert_true(recording->segment_count >= 2);
	assert_in_range(profile->samples.count, MOST_ENTRIES * 0.9, MOST_ENTRIES + 1);
	assert_in_range(total_of(profile, "inuse_space"), 19950 * SIZE, 20050 * SIZE);
	assert_in_range(total_of(profile, "inuse_objects"), 49500, 50500);
}

TEST(a_stack_that_fits_no_segment_does_not_void_its_inventory)
{
	g_autoptr(Recording) recording = recording_new_from(&ORIGIN, 1, TRACE_MIN_SEGMENT_SIZE);

	recording->name_size = 1000;
	write_holdings(recording, 2, 2, 500);
	g_autoptr(Profile) profile = finish_and_import(recording);

	assert_int_equal(total_of(profile, "inuse_space"), 2 * SIZE);
	assert_int_equal(profile->quality.lost, 0);
}

RUN_TESTS(cmocka_unit_test(joining_keeps_each_stacks_bytes_and_their_spread_over_time),
          cmocka_unit_test(too_many_stacks_keep_their_sum_across_segments),
          cmocka_unit_test(a_stack_that_fits_no_segment_does_not_void_its_inventory))
