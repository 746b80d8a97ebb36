#include "tests/unit/unit.h"

#include "common/base/clock.h"
#include "common/base/cursor.h"
#include "common/base/interner.h"
#include "common/base/parallel.h"
#include "common/base/text.h"
#include "common/base/units.h"

TEST(cursor_reads_leb128_of_either_sign)
{
	const uint8_t bytes[] = { 0xe5, 0x8e, 0x26, 0xc0, 0xbb, 0x78, 0x3f };
	Cursor cursor = cursor_over(bytes, sizeof bytes);

	assert_int_equal(cursor_uleb(&cursor), 624485);
	assert_int_equal(cursor_sleb(&cursor), -123456);
	assert_int_equal(cursor_sleb(&cursor), 63);
	assert_false(cursor.failed);
}

TEST(cursor_stays_failed_after_the_end)
{
	const uint8_t bytes[] = { 'a', 'b', 'c' };
	Cursor cursor = cursor_over(bytes, sizeof bytes);

	assert_string_equal(cursor_string(&cursor), "");
	assert_true(cursor.failed);
	assert_int_equal(cursor_u8(&cursor), 0);
	assert_true(cursor_slice(&cursor, 0).failed);
}

TEST(interner_gives_dense_stable_ids)
{
	g_auto(Interner) interner = { 0 };
	bool added;

	interner_init(&interner, sizeof(uint64_t));
	for (int round = 0; round < 2; round++) {
		for (uint64_t i = 0; i < 100000; i++) {
			assert_int_equal(interner_add(&interner, &(uint64_t){ i << 20 }, &added),
			                 i + 1);
			assert_int_equal(added, round == 0);
		}
	}
	assert_int_equal(interner_find(&interner, &(uint64_t){ 5 }), 0);
	assert_int_equal(*(const uint64_t *)interner_key(&interner, 4), 3 << 20);
}

TEST(durations_take_units)
{
	const struct {
		const char *text;
		int64_t ms;
	} good[] = { { "500ms", 500 },
		     { "1.5s", 1500 },
		     { "2", 2000 },
		     { "1h30m", 5400000 },
		     { "5M", 300000 } };
	const char *bad[] = { "",  "0",     "-1s",       "1h30",      "1e3s",
		              "s", "1..2s", "5 parsecs", "999999999d" };
	int64_t ns;

	for (size_t i = 0; i < G_N_ELEMENTS(good); i++) {
		assert_true(parse_duration("-d", good[i].text, &ns, NULL));
		assert_int_equal(ns, good[i].ms * NS_PER_MS);
	}
	for (size_t i = 0; i < G_N_ELEMENTS(bad); i++)
		assert_false(parse_duration("-d", bad[i], &ns, NULL));
}

TEST(sizes_take_units)
{
	uint64_t bytes;

	assert_true(parse_size("--ring", "64M", &bytes, NULL));
	assert_int_equal(bytes, 64 << 20);
	assert_true(parse_size("--ring", "1.5kib", &bytes, NULL));
	assert_int_equal(bytes, 1536);
	assert_false(parse_size("--ring", "1M1", &bytes, NULL));
	assert_false(parse_size("--ring", "0", &bytes, NULL));
}

TEST(a_share_never_rounds_to_all_or_nothing)
{
	assert_string_equal(format_share(99999, 100000).text, "99.9%");
	assert_string_equal(format_share(1, 100000).text, "<0.1%");
	assert_string_equal(format_share(7, 7).text, "100%");
	assert_string_equal(format_count(1234567).text, "1,234,567");
	assert_string_equal(format_duration(12345678).text, "12.3 ms");
}

TEST(printable_text_cannot_steer_a_terminal)
{
	g_autofree char *text = text_printable("a\x1b[2J\n\xc2\x9b\xc3\xa9\xe2\x82");

	assert_string_equal(text, "a\\x1b[2J\\x0a\\x9b\xc3\xa9\xef\xbf\xbd\xef\xbf\xbd");
}

static void count_new_thread(G_GNUC_UNUSED size_t index, void *threads)
{
	static _Thread_local bool is_counted;

	if (!is_counted)
		g_atomic_int_inc((int *)threads);
	is_counted = true;
	g_usleep(200);
}

TEST(parallel_jobs_use_the_same_threads_again)
{
	int threads = 0;

	for (int round = 0; round < 200; round++)
		parallel_for(4, 2, count_new_thread, &threads);
	assert_in_range(threads, 1, 40);
}

RUN_TESTS(cmocka_unit_test(parallel_jobs_use_the_same_threads_again),
          cmocka_unit_test(cursor_reads_leb128_of_either_sign),
          cmocka_unit_test(cursor_stays_failed_after_the_end),
          cmocka_unit_test(interner_gives_dense_stable_ids), cmocka_unit_test(durations_take_units),
          cmocka_unit_test(sizes_take_units),
          cmocka_unit_test(a_share_never_rounds_to_all_or_nothing),
          cmocka_unit_test(printable_text_cannot_steer_a_terminal))
