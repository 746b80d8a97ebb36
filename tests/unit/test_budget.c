#include "agent/account/budget.h"
#include "common/base/clock.h"
#include "tests/unit/unit.h"

/* Works in steps of 1 ms whenever it may, and gives the share of a CPU that it got. */
static double work_greedily(Budget *budget, int64_t duration_ns)
{
	int64_t start_cpu_ns = budget->cpu_ns, end_ns = budget->settled_ns + duration_ns;

	while (budget->settled_ns < end_ns) {
		if (budget->state == BUDGET_IN_HAND)
			budget_settle(budget, budget->settled_ns + NS_PER_MS,
			              budget->cpu_ns + NS_PER_MS);
		else
			budget_settle(budget, budget_due_ns(budget), budget->cpu_ns);
	}
	return (double)(budget->cpu_ns - start_cpu_ns) / (double)duration_ns;
}

static double steady_share(double percent, double busy_cpus)
{
	Budget budget;

	budget_init(&budget, percent, 0, 0);
	budget_follow_targets(&budget, busy_cpus);
	work_greedily(&budget, 10 * NS_PER_SECOND);
	return work_greedily(&budget, 100 * NS_PER_SECOND);
}

TEST(the_default_is_a_tenth_of_a_cpu_or_a_fiftieth_of_the_targets)
{
	assert_float_equal(steady_share(0, 0), 0.10, 0.001);
	assert_float_equal(steady_share(0, 4), 0.10, 0.001);
	assert_float_equal(steady_share(0, 32), 0.64, 0.005);
}

TEST(a_given_budget_holds_however_busy_the_targets_are)
{
	assert_float_equal(steady_share(3, 32), 0.03, 0.001);
}

TEST(a_long_rest_saves_up_only_one_burst)
{
	Budget budget;

	budget_init(&budget, 0, 0, 0);
	budget_settle(&budget, 3600 * NS_PER_SECOND, 0);
	assert_float_equal(work_greedily(&budget, 500 * NS_PER_MS), 1, 0.001);
	assert_float_equal(work_greedily(&budget, 10 * NS_PER_SECOND), 0.105, 0.005);
}

TEST(excused_work_is_free_and_a_deep_debt_is_told_apart)
{
	Budget budget;

	budget_init(&budget, 0, 0, 0);
	budget_excuse(&budget, 9 * NS_PER_SECOND);
	budget_settle(&budget, 10 * NS_PER_SECOND, 9 * NS_PER_SECOND);
	assert_int_equal(budget.state, BUDGET_IN_HAND);
	budget_settle(&budget, budget.settled_ns, budget.cpu_ns + 600 * NS_PER_MS);
	assert_int_equal(budget.state, BUDGET_SPENT);
	budget_settle(&budget, budget.settled_ns, budget.cpu_ns + 200 * NS_PER_MS);
	assert_int_equal(budget.state, BUDGET_OVERDRAWN);
}

RUN_TESTS(cmocka_unit_test(the_default_is_a_tenth_of_a_cpu_or_a_fiftieth_of_the_targets),
          cmocka_unit_test(a_given_budget_holds_however_busy_the_targets_are),
          cmocka_unit_test(a_long_rest_saves_up_only_one_burst),
          cmocka_unit_test(excused_work_is_free_and_a_deep_debt_is_told_apart))
