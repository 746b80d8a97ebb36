/* When a sample with new code wakes the agent. */
#include "tests/unit/unit.h"

#include "common/base/clock.h"
#include "tests/replay/kernel_side.h"

#define TICK_NS (10 * NS_PER_MS)
#define HOUR_NS (3600 * NS_PER_SECOND)

static int64_t now_ns;

/* Of so many samples in a row, by a process of that age. */
static int count_wakeups(KernelNews news, int64_t age_ns, int samples)
{
	KernelSide *kernel = kernel_side_new();
	int count = 0;

	for (int i = 0; i < samples; i++) {
		now_ns += TICK_NS;
		count += kernel_side_tells_news(kernel, news, now_ns - age_ns, now_ns);
	}
	kernel_side_free(kernel);
	return count;
}

static void let_time_pass(void)
{
	now_ns += 2 * HOUR_NS;
	count_wakeups(NEWS_NONE, HOUR_NS, 1);
}

TEST(rare_news_is_told_at_once_and_a_flood_five_times_a_second)
{
	let_time_pass();
	assert_int_equal(count_wakeups(NEWS_NONE, HOUR_NS, 100), 0);
	assert_int_equal(count_wakeups(NEWS_PATIENT, HOUR_NS, 1), 1);
	assert_int_equal(count_wakeups(NEWS_PATIENT, HOUR_NS, 100), 5);
}

TEST(news_that_has_waited_is_told_by_a_later_sample_with_none)
{
	let_time_pass();
	count_wakeups(NEWS_URGENT, HOUR_NS, 1);
	assert_int_equal(count_wakeups(NEWS_PATIENT, HOUR_NS, 1), 0);
	assert_int_equal(count_wakeups(NEWS_NONE, HOUR_NS, 19), 1);
	assert_int_equal(count_wakeups(NEWS_NONE, HOUR_NS, 100), 0);
}

TEST(fleeting_code_and_young_processes_do_not_wait)
{
	let_time_pass();
	assert_int_equal(count_wakeups(NEWS_URGENT, HOUR_NS, 100), 100);
	assert_int_equal(count_wakeups(NEWS_PATIENT, 3 * NS_PER_SECOND / 2, 100), 100);
	assert_int_equal(count_wakeups(NEWS_PATIENT, 4 * NS_PER_SECOND, 100), 25);
}

RUN_TESTS(cmocka_unit_test(rare_news_is_told_at_once_and_a_flood_five_times_a_second),
          cmocka_unit_test(news_that_has_waited_is_told_by_a_later_sample_with_none),
          cmocka_unit_test(fleeting_code_and_young_processes_do_not_wait))
