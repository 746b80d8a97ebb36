#include "tests/unit/unit.h"

#include "agent/runtime/go/survival.h"
#include "agent/source/runtime_heap/cohorts.h"

static double in_use(GoSurvival *survival, GoCounts counts, double in_marking)
{
	go_survival_update(survival, &counts, in_marking);
	double all = (double)(counts.allocated + counts.last_allocated + counts.young);

	return survival->survivors + survival->share * (all - survival->judged);
}

static double at_first_sight(GoCounts counts, double in_marking)
{
	return in_use(&(GoSurvival){ 0 }, counts, in_marking);
}

TEST(a_leak_counts_whole_whether_or_not_the_sweep_is_done)
{
	assert_float_equal(at_first_sight((GoCounts){ 100, 0, 100, 0, 200, true }, 0.3), 400, 0.1);
	assert_float_equal(at_first_sight((GoCounts){ 100, 0, 100, 0, 200, false }, 0.3), 400, 0.1);
	assert_float_equal(at_first_sight((GoCounts){ 100, 0, 100, 0, 200, true }, 1), 400, 0.1);
}

TEST(garbage_that_was_spared_or_is_not_yet_swept_does_not_count)
{
	assert_float_equal(at_first_sight((GoCounts){ 1000, 970, 100, 95, 80, true }, 0.3), 0, 0.1);
	assert_float_equal(at_first_sight((GoCounts){ 1000, 970, 100, 5, 80, false }, 0.3), 0, 0.1);
}

TEST(a_full_cache_stays_as_large_as_it_is)
{
	assert_float_equal(at_first_sight((GoCounts){ 600, 100, 300, 300, 250, true }, 0), 500, 2);
}

TEST(a_stack_that_keeps_a_part_goes_on_keeping_that_part)
{
	assert_float_equal(at_first_sight((GoCounts){ 1000, 900, 500, 450, 500, true }, 0), 200, 1);
}

TEST(a_spared_object_counts_once_it_has_survived_the_next_collection)
{
	GoSurvival survival = { 0 };

	assert_float_equal(in_use(&survival, (GoCounts){ 9, 9, 2, 0, 0, true }, 0.9), 0, 0.01);
	assert_float_equal(in_use(&survival, (GoCounts){ 11, 9, 0, 0, 0, true }, 0.9), 2, 0.01);
}

static double born_from(const Cohorts *cohorts, int64_t from_ns)
{
	double sum = 0;

	for (size_t i = 0; i < cohorts->count; i++)
		sum += cohorts->list[i].born_ns >= from_ns ? cohorts_in_use_at(cohorts, i) : 0;
	return sum;
}

TEST(survivors_keep_the_times_of_their_allocation_and_the_newest_are_freed_first)
{
	Cohorts cohorts = { 0 };

	cohorts_update(&cohorts, &(HeapSite){ .allocated = 100 }, 0, 16);
	cohorts_update(&cohorts, &(HeapSite){ .allocated = 200 }, 10, 16);
	cohorts_update(&cohorts, &(HeapSite){ .allocated = 300 }, 20, 16);
	assert_float_equal(cohorts_in_use(&cohorts), 0, 0.01);
	cohorts_update(&cohorts, &(HeapSite){ .allocated = 300, .judged = 300, .survivors = 150 },
	               30, 16);
	assert_float_equal(born_from(&cohorts, 10), 100, 0.01);
	assert_float_equal(born_from(&cohorts, 30), 0, 0.01);
	cohorts_update(&cohorts, &(HeapSite){ .allocated = 300, .judged = 300, .survivors = 60 },
	               40, 16);
	assert_float_equal(born_from(&cohorts, 0), 60, 0.01);
	assert_float_equal(born_from(&cohorts, 10), 10, 0.01);
	cohorts_clear(&cohorts);
}

TEST(a_long_leak_keeps_its_shape_in_few_cohorts)
{
	Cohorts cohorts = { 0 };

	for (int i = 0; i <= 10000; i++) {
		int judged = i / 500 * 500;

		cohorts_update(&cohorts,
		               &(HeapSite){ .allocated = 100 + i,
		                            .judged = judged,
		                            .survivors = judged,
		                            .share = 1 },
		               i * NS_PER_SECOND, 64);
	}
	assert_in_range(cohorts.count, 32, 64);
	assert_float_equal(cohorts_in_use(&cohorts), 10100, 0.1);
	assert_float_equal(born_from(&cohorts, 1), 10000, 0.1);
	assert_float_equal(born_from(&cohorts, 7000 * NS_PER_SECOND), 3000, 200);
	cohorts_clear(&cohorts);
}

RUN_TESTS(cmocka_unit_test(a_leak_counts_whole_whether_or_not_the_sweep_is_done),
          cmocka_unit_test(garbage_that_was_spared_or_is_not_yet_swept_does_not_count),
          cmocka_unit_test(a_full_cache_stays_as_large_as_it_is),
          cmocka_unit_test(a_stack_that_keeps_a_part_goes_on_keeping_that_part),
          cmocka_unit_test(a_spared_object_counts_once_it_has_survived_the_next_collection),
          cmocka_unit_test(
		  survivors_keep_the_times_of_their_allocation_and_the_newest_are_freed_first),
          cmocka_unit_test(a_long_leak_keeps_its_shape_in_few_cohorts))
