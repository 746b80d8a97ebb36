#include "agent/sleep_counts.h"

#include "common/base/clock.h"

enum { MAX_THREADS = 1 << 16 }; /* then all are forgotten */

void sleep_counts_clear(SleepCounts *counts)
{
	g_clear_pointer(&counts->last, g_hash_table_unref);
}

/* Before a thread's first sample: the recording's share of the sleeps of its life. */
static Sleeps estimate(const SleepCounts *counts, const struct raw_sample *sample)
{
	double recorded_ms = (double)((int64_t)sample->time_ns - counts->start_ns) / NS_PER_MS;
	double share = MIN(recorded_ms / (sample->life.age_ms + 1.0), 1);

	return sample->life.sleeps * share >= MANY_SLEEPS ? SLEEPS_MANY : SLEEPS_FEW;
}

Sleeps sleep_counts_take(SleepCounts *counts, const struct raw_sample *sample)
{
	void *tid = GUINT_TO_POINTER(sample->tid), *last;

	if (!counts->last || g_hash_table_size(counts->last) == MAX_THREADS) {
		sleep_counts_clear(counts);
		*counts = (SleepCounts){ g_hash_table_new(NULL, NULL), counts->start_ns };
	}
	bool is_known = g_hash_table_lookup_extended(counts->last, tid, NULL, &last);
	uint32_t sleeps = is_known ? sample->life.sleeps - GPOINTER_TO_UINT(last) : 0;

	if (!is_known || sleeps)
		g_hash_table_insert(counts->last, tid, GUINT_TO_POINTER(sample->life.sleeps));
	if (!is_known || sleeps > INT32_MAX)
		return estimate(counts, sample);
	/* The scheduler counts no sleep for a turn in its queue. */
	sleeps += sample->kind == RAW_RUNNABLE;
	if (sleeps >= MANY_SLEEPS)
		return SLEEPS_MANY;
	return sleeps > 1 ? SLEEPS_FEW : sleeps ? SLEEPS_ONE : SLEEPS_NONE;
}
