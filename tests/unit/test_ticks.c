#include <math.h>

#include "agent/source/clock/ticks.h"
#include "common/base/clock.h"
#include "tests/unit/unit.h"

typedef struct {
	double samples;
	double in_first_fifth;
} Seen;

/* Clocks that behave as the kernel's do, on a loop that repeats by the same clock. */
static Seen sample_loop(GRand *random, int64_t period_ns, int64_t loop_ns, int64_t total_ns)
{
	Seen seen = { 0 };

	for (int64_t now_ns = 0, duration_ns; now_ns < total_ns; now_ns += duration_ns) {
		duration_ns = ticks_draw_duration_ns(random, period_ns);
		Ticks ticks = ticks_draw(random, period_ns, duration_ns);

		for (int i = 0; i < CLOCKS_PER_CPU; i++) {
			for (int64_t tick_ns = now_ns + ticks.periods_ns[i];
			     tick_ns < MIN(now_ns + duration_ns, total_ns);
			     tick_ns += ticks.periods_ns[i]) {
				seen.samples++;
				seen.in_first_fifth += tick_ns % loop_ns < loop_ns / 5;
			}
		}
	}
	return seen;
}

TEST(no_loop_locks_and_the_total_is_kept)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);

	for (int round = 0; round < 500; round++) {
		int64_t period_ns = NS_PER_SECOND / g_rand_int_range(random, 1, 5000);
		/* Whole and simple ratios are the ones that lock. */
		int64_t loop_ns =
			period_ns * g_rand_int_range(random, 1, 5) / g_rand_int_range(random, 1, 5);
		Seen seen = sample_loop(random, period_ns, loop_ns, 10000 * period_ns);

		assert_float_equal(seen.samples, 10000, 50);
		assert_float_equal(seen.in_first_fifth / seen.samples, 0.2, 0.04);
	}
}

/* Some draws happen to fit a loop, and then all ticks of one clock see the same part of it. */
TEST(few_draws_skew_a_short_recording)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(2);
	int skewed = 0; /* by 4.5 standard deviations of random samples */

	for (int round = 0; round < 10000; round++) {
		int64_t loop_ns = g_rand_int_range(random, NS_PER_MS, 10 * NS_PER_MS);
		Seen seen = sample_loop(random, NS_PER_SECOND / 499, loop_ns, NS_PER_SECOND);

		skewed += fabs(seen.in_first_fifth / seen.samples - 0.2) > 0.08;
	}
	assert_in_range(skewed, 0, 20);
}

RUN_TESTS(cmocka_unit_test(no_loop_locks_and_the_total_is_kept),
          cmocka_unit_test(few_draws_skew_a_short_recording))
