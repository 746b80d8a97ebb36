/* Turns a level that is measured again and again into one firing for each time that it is high. */
#pragma once

#include <stdbool.h>

#include "common/base/clock.h"

/* A level that hovers about its limit, or dips for a moment, is one event. */
#define LATCH_CALM_SHARE 0.8
#define LATCH_CALM_NS (2 * NS_PER_SECOND)

/* All zeros is armed. */
typedef struct {
	bool has_fired;
	int64_t high_ns; /* when it was last not calm */
} Latch;

static inline bool latch_fires(Latch *latch, double level, double limit, int64_t now_ns)
{
	bool fires = level >= limit && !latch->has_fired;

	if (level >= limit * LATCH_CALM_SHARE)
		latch->high_ns = now_ns;
	latch->has_fired = fires || (latch->has_fired && now_ns - latch->high_ns < LATCH_CALM_NS);
	return fires;
}
