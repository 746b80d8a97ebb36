#include "agent/source/heap/books/vouching.h"
#include "agent/source/heap/windows/pacing.h"
#include "bpf/source/heap/shared.h"
#include "common/base/clock.h"
#include "tests/unit/unit.h"

/* The probes' share of a minute in which the target keeps `cpus` busy, and how often they come. */
static double cost_of_a_minute(double cost_per_work, double cpus, int64_t late_ns, int *windows)
{
	Pacing pacing = pacing_new(0.04, 0.01, false);
	int64_t now_ns = 0, total_ns = 0;

	g_random_set_seed(1);
	for (*windows = 0; now_ns < 60 * NS_PER_SECOND; ++*windows) {
		WindowPlan plan = pacing_plan(&pacing, 1);
		int64_t seen_ns =
			MIN(plan.span_ns, (int64_t)((double)plan.allowance_ns / cost_per_work));
		int64_t cost_ns = (int64_t)((double)seen_ns * cost_per_work);
		int64_t work_ns = plan.pause_ns + seen_ns, time_ns = work_ns + cost_ns + late_ns;

		pacing_learn(&pacing, &(WindowOutcome){ seen_ns, cost_ns, late_ns, NS_PER_MS / 2,
		                                        seen_ns < plan.span_ns });
		pacing_settle(&pacing, time_ns,
		              (int64_t)(cpus * (double)work_ns) + cost_ns + late_ns,
		              cost_ns + late_ns, 1);
		now_ns += time_ns;
		total_ns += cost_ns + late_ns;
	}
	return (double)total_ns / (double)now_ns;
}

TEST(probes_take_their_share_however_fast_the_target_allocates)
{
	int windows;

	for (int fifths = 1; fifths < 200; fifths *= 5) {
		assert_float_equal(cost_of_a_minute(fifths / 5.0, 1, NS_PER_MS / 10, &windows),
		                   0.038, 0.004);
		assert_in_range(windows, 10 * 60, 25 * 60);
	}
}

TEST(a_target_that_mostly_sleeps_gives_a_hundredth_of_a_cpu)
{
	int windows;

	assert_float_equal(cost_of_a_minute(0.5, 0.02, NS_PER_MS / 10, &windows), 0.01, 0.001);
}

TEST(probes_that_take_long_to_go_come_seldom)
{
	int windows;

	assert_float_equal(cost_of_a_minute(5, 1, 100 * NS_PER_MS, &windows), 0.03, 0.01);
	assert_in_range(windows, 5, 20);
}

TEST(a_slow_allocator_is_followed_without_a_break)
{
	Pacing pacing = pacing_new(0.04, 0.01, false);

	pacing_learn(&pacing, &(WindowOutcome){ .seen_ns = NS_PER_SECOND, .cost_ns = NS_PER_MS });
	assert_int_equal(pacing_plan(&pacing, 1).span_ns, ENDLESS_SPAN_NS);
}

TEST(only_a_launched_command_may_begin_with_a_burst)
{
	for (int is_launched = 0; is_launched < 2; is_launched++) {
		Pacing pacing = pacing_new(0.04, 0.01, is_launched);

		pacing_settle(&pacing, 50 * NS_PER_MS, 50 * NS_PER_MS, 30 * NS_PER_MS, 1);
		assert_int_equal(pacing_plan(&pacing, 1).span_ns == ENDLESS_SPAN_NS, is_launched);
	}
}

enum { MB = 1000000 };

/* A hundred objects, whose contents all differ, and that stand for so many bytes. */
static Fate claiming(Claim claim, double bytes)
{
	Fate fate = { .sampled = 100, .printed = 100, .end = (uint64_t)bytes };

	fate.claimed[claim] = (Claimed){ bytes, bytes * bytes / 100, 100 };
	return fate;
}

static void vouch_for(Fate *first, Fate *second, double duty, double growth)
{
	g_autoptr(GPtrArray) fates = g_ptr_array_new();

	g_ptr_array_add(fates, first);
	if (second)
		g_ptr_array_add(fates, second);
	vouch(fates, duty, growth);
}

TEST(with_little_seen_only_growth_vouches)
{
	Fate leak = claiming(CLAIM_OLD, 10 * MB), batches = claiming(CLAIM_OLD, 100 * MB);

	vouch_for(&batches, &leak, 0.001, 10 * MB);
	assert_float_equal(leak.vouched[CLAIM_OLD], 1, 1e-9);
	assert_float_equal(batches.vouched[CLAIM_OLD], 0, 0);
	vouch_for(&leak, NULL, 0.001, 0);
	assert_float_equal(leak.vouched[CLAIM_OLD], 0, 0);
}

TEST(frees_that_windows_would_have_seen_vouch_without_growth)
{
	Fate leak = claiming(CLAIM_CHANGED, 10 * MB);

	vouch_for(&leak, NULL, 0.1, 0);
	assert_float_equal(leak.vouched[CLAIM_CHANGED], 1, 0);
}

TEST(growth_goes_first_to_the_stack_that_replaces_nothing)
{
	Fate leak = claiming(CLAIM_OLD, 10 * MB), ring = leak;

	ring.replacements = 90;
	vouch_for(&ring, &leak, 0.001, 10 * MB);
	assert_float_equal(leak.vouched[CLAIM_OLD], 1, 1e-9);
	assert_float_equal(ring.vouched[CLAIM_OLD], 0, 0);
}

TEST(one_free_among_objects_that_look_alike_stands_for_many)
{
	Fate alike = claiming(CLAIM_OLD, 10 * MB);

	alike.freed = alike.freed_late = 1;
	Fate distinct = alike;

	alike.twins = 99;
	vouch_for(&alike, &distinct, 0.01, 100 * MB);
	assert_float_equal(alike.vouched[CLAIM_OLD], 0, 0);
	assert_float_equal(distinct.vouched[CLAIM_OLD], 1, 0);
}

TEST(a_pool_cannot_hold_more_than_fits_between_its_addresses)
{
	Fate leak = claiming(CLAIM_OLD, 40 * MB);

	leak.twins = leak.replacements = 99;
	Fate pool = leak;

	pool.end = (uint64_t)28 * MB;
	vouch_for(&pool, &leak, 0.01, 100 * MB);
	assert_float_equal(pool.vouched[CLAIM_OLD], 0, 0);
	assert_float_equal(leak.vouched[CLAIM_OLD], 1, 0);
}

TEST(a_cache_whose_entries_differ_has_those_that_are_unchanged)
{
	Fate cache = claiming(CLAIM_YOUNG, 10 * MB);

	cache.claimed[CLAIM_CHANGED] = cache.claimed[CLAIM_YOUNG];
	cache.changed_late = 100;
	cache.replacements = 50;
	vouch_for(&cache, NULL, 0.001, 100 * MB);
	assert_float_equal(cache.vouched[CLAIM_YOUNG], 1, 0);
	assert_float_equal(cache.vouched[CLAIM_CHANGED], 0, 0);
}

RUN_TESTS(cmocka_unit_test(probes_take_their_share_however_fast_the_target_allocates),
          cmocka_unit_test(a_target_that_mostly_sleeps_gives_a_hundredth_of_a_cpu),
          cmocka_unit_test(probes_that_take_long_to_go_come_seldom),
          cmocka_unit_test(a_slow_allocator_is_followed_without_a_break),
          cmocka_unit_test(only_a_launched_command_may_begin_with_a_burst),
          cmocka_unit_test(with_little_seen_only_growth_vouches),
          cmocka_unit_test(frees_that_windows_would_have_seen_vouch_without_growth),
          cmocka_unit_test(growth_goes_first_to_the_stack_that_replaces_nothing),
          cmocka_unit_test(one_free_among_objects_that_look_alike_stands_for_many),
          cmocka_unit_test(a_pool_cannot_hold_more_than_fits_between_its_addresses),
          cmocka_unit_test(a_cache_whose_entries_differ_has_those_that_are_unchanged))
