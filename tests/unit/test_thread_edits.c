/* The edits that go by markers. */
#include "converter/profile/markers.h"
#include "converter/transform/transform.h"
#include "tests/unit/unit.h"

/* A process with one thread, and in it a sample and a marker at second `tid`. */
static void add_thread(Profile *profile, uint32_t tid, NewMarker marker)
{
	MetricValue value = { profile_add_metric(profile, "samples", "count"), tid };

	marker.thread = profile_add_thread(profile, (Thread){ .pid = tid, .tid = tid });
	marker.start_ns = tid * 1000000000LL;
	profile_add_marker(profile, &marker);
	profile_observe(profile, &(Observation){ .sample.thread = marker.thread,
	                                         .time_ns = marker.start_ns,
	                                         .values = &value,
	                                         .value_count = 1 });
}

static Profile *make_profile(void)
{
	Profile *profile = profile_new();
	MarkerField url = { "URI", "https://example.com/Äpfel" };

	profile_keep_timeline(profile);
	add_thread(profile, 1, (NewMarker){ .name = "suite-async", .type = "UserTiming" });
	add_thread(profile, 2, (NewMarker){ .name = "suite-sync", .text = "note: slow" });
	add_thread(profile, 3, (NewMarker){ .name = "Load", .fields = &url, .field_count = 1 });
	add_thread(profile, 4,
	           (NewMarker){ .name = "Paint",
	                        .category =
	                                profile_add_category(profile, "Graphics", "green", NULL) });
	return profile;
}

static void assert_threads(const Profile *profile, const char *of_samples, const char *of_markers)
{
	const GArray *markers = profile->timeline->markers;
	g_autoptr(GString) sampled = g_string_new(NULL);
	g_autoptr(GString) marked = g_string_new(NULL);

	for (SampleId id = 1; id <= profile->samples.count; id++)
		g_string_append_printf(
			sampled, "%u",
			profile_thread(profile, profile_sample(profile, id).thread).tid);
	for (guint i = 0; i < markers->len; i++)
		g_string_append_printf(
			marked, "%u",
			profile_thread(profile, g_array_index(markers, Marker, i).thread).tid);
	assert_string_equal(sampled->str, of_samples);
	assert_string_equal(marked->str, of_markers);
}

TEST(searches_keep_the_threads_of_matching_markers)
{
	static const char *const cases[][2] = {
		{ "", "1234" },
		{ "SUITE", "12" },
		{ "-async,-sync", "12" },
		{ "-sync", "2" },
		{ " paint , load ", "34" },
		{ "graphics", "4" },
		{ "cat:graph", "4" },
		{ "type:timing", "1" },
		{ "uri:äpfel", "3" },
		{ "https://example", "3" },
		{ "note: slow", "2" },
		{ "-name:suite", "34" },
		{ "suite,-type:user", "2" },
		{ "name:a", "134" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autoptr(Profile) profile = make_profile();

		assert_true(marker_search_transform.apply(
			profile, (char *[]){ (char *)cases[i][0], NULL }, NULL));
		assert_threads(profile, cases[i][1], cases[i][1]);
		assert_int_equal(profile->timeline->rows->len, strlen(cases[i][1]));
	}
}

TEST(a_search_without_a_match_is_an_error)
{
	g_autoptr(Profile) profile = make_profile();
	g_autoptr(GError) error = NULL;

	assert_false(marker_search_transform.apply(profile, (char *[]){ "name:graphics", NULL },
	                                           &error));
	assert_non_null(strstr(error->message, "no marker matches 'name:graphics'"));
}

TEST(markers_times_and_weights_follow_merged_threads)
{
	g_autoptr(Profile) profile = make_profile();

	assert_true(merge_threads_transform.apply(profile, NULL, NULL));
	assert_threads(profile, "1", "1111");
	for (int64_t row = 0; row < 4; row++) {
		assert_int_equal(timeline_row(profile->timeline, row).start_ns,
		                 (row + 1) * 1000000000);
		assert_int_equal(timeline_value(profile->timeline, row, 0), row + 1);
	}
}

RUN_TESTS(cmocka_unit_test(searches_keep_the_threads_of_matching_markers),
          cmocka_unit_test(a_search_without_a_match_is_an_error),
          cmocka_unit_test(markers_times_and_weights_follow_merged_threads))
