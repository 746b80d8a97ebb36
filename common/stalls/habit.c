#include "common/stalls/habit.h"

#include <glib.h>

#include "common/base/clock.h"

/* An unusual absence is this many times as long as three quarters of them are. */
enum { UNUSUAL_FACTOR = 4 };

void habit_add_absence(Habit *habit, int64_t length_ns)
{
	unsigned class = MIN(g_bit_storage(length_ns / NS_PER_MS), HABIT_LENGTH_CLASSES - 1);

	habit->counts[class]++;
	habit->time_ns[class] += (double)length_ns;
}

static double mean_ns(const Habit *habit, int class)
{
	return habit->counts[class] ? habit->time_ns[class] / (double)habit->counts[class] : 0;
}

int64_t habit_unusual_ns(const Habit *habit)
{
	uint64_t all = 0, longer = 0;

	for (int class = 0; class < HABIT_LENGTH_CLASSES; class ++)
		all += habit->counts[class];
	for (int class = HABIT_LENGTH_CLASSES - 1; class >= 0; class --) {
		longer += habit->counts[class];
		if (longer * 4 > MAX(all, habit->returns))
			return (int64_t)MIN(UNUSUAL_FACTOR * mean_ns(habit, class), 0x1p62);
	}
	return 0;
}

double habit_time_away_ns(const Habit *habit, int64_t least_ns)
{
	double time_ns = 0;

	for (int class = 0; class < HABIT_LENGTH_CLASSES; class ++)
		if (mean_ns(habit, class) >= (double)least_ns)
			time_ns += habit->time_ns[class];
	return time_ns;
}
