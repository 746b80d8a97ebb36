#include "agent/source/clock/ticks.h"

#include "common/base/clock.h"

/* A draw that happens to fit the loop spoils about half of its samples, so it must have few. */
#define DURATION_NS (100 * NS_PER_MS)
enum { LEAST_TICKS = 40 };

int64_t ticks_draw_duration_ns(GRand *random, int64_t period_ns)
{
	return (int64_t)((double)MAX(DURATION_NS, LEAST_TICKS * period_ns) *
	                 g_rand_double_range(random, 0.75, 1.25));
}

Ticks ticks_draw(GRand *random, int64_t period_ns, int64_t duration_ns)
{
	/* A restart drops the period that was under way, which is half a tick on average. */
	double rate = 1 / (double)period_ns + CLOCKS_PER_CPU * 0.5 / (double)duration_ns;
	double share = g_rand_double_range(random, 0.25, 0.75);

	return (Ticks){ { (int64_t)(1 / (rate * share)), (int64_t)(1 / (rate * (1 - share))) } };
}
