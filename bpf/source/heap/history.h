/*
 * Sets a thread's progress in recent windows beside that between them, for the weight of its
 * samples.
 *
 * A window's span is its time less what the probes took. Its stretch is how much of the thread's
 * ordinary time that is worth. It is more where the thread is a server, which waits less for its
 * next request when it is slowed. It is less where it waits for other threads that are slowed, and
 * where traps come so thick that they slow the code between.
 */
#pragma once

#include "bpf/source/heap/clocks.h"
#include "bpf/source/heap/shared.h"

enum {
	HISTORY_WINDOWS = 64,
	/* Past this many times the work, the traps blur its CPU time, and its sleeps must tell. */
	DENSE_DELAY = 4,
	MAX_STRETCH = 64,
	/* What real code loses in its caches after a probe. A tight loop loses less. */
	DELAY_PER_LIKELY_SLOWING = 32,
	DELAY_PER_MOST_SLOWING = 8,
	/* A thread that has run so little in windows may only have missed them. */
	TELLING_RUNS = 4,
	TELLING_CPU_NS = 4000000,
	/* So many count for as much as all else that is known. */
	TELLING_CHORES = 16 * ONE,
	/* Taking probes out brings page faults. */
	OWN_CHORES = 16 * ONE,
};

/* It all fades. */
struct history {
	struct progress in_windows;
	__u64 delay_ns;     /* in those, by probes and by waits for a CPU */
	__u64 usual_sleeps; /* in those, that were as long as ever */
	struct progress between;
	__u64 queued_between_ns;
};

static __always_inline void fade(__u64 *amount)
{
	*amount -= (__u64)((__s64)*amount >> __builtin_ctz(HISTORY_WINDOWS));
}

static __always_inline void add_pause(struct history *history, const struct clocks *from,
                                      const struct clocks *to)
{
	struct progress pause = progress_between(from, to);

	for (unsigned i = 0; i < sizeof *history / sizeof(__u64); i++)
		fade((__u64 *)history + i);
	history->between.time_ns += pause.time_ns;
	history->between.cpu_ns += pause.cpu_ns;
	history->between.sleeps += pause.sleeps;
	history->between.chores += not_below_zero((__s64)pause.chores - OWN_CHORES);
	history->queued_between_ns += to->queued_ns - from->queued_ns;
}

static __always_inline __u64 usual_sleep_ns(const struct history *history)
{
	const struct progress *usual = &history->between;

	return not_below_zero((__s64)usual->time_ns - usual->cpu_ns) * ONE / (usual->sleeps | 1);
}

/* From one sleep to the next; very long if that is not known. */
static __always_inline __u64 usual_run_ns(const struct history *history)
{
	return (not_below_zero(history->between.cpu_ns) + 1000000) * ONE /
	       (history->between.sleeps | 1);
}

/* For the time from one probe to the next. */
static __always_inline void add_sleeps(struct history *history, const struct progress *step)
{
	__u64 usual_ns = step->sleeps == ONE ? usual_sleep_ns(history) : 0;

	history->in_windows.sleeps += step->sleeps;
	if (step->time_ns - step->cpu_ns - (usual_ns - usual_ns / 10) < usual_ns / 5)
		history->usual_sleeps += ONE;
}

static __always_inline __u64 clamped(__u64 value, __u64 least, __u64 most)
{
	return value > most ? most : value < least ? least : value;
}

/* No work piles up in a window for one that sleeps for long, or for a fixed time. */
static __always_inline bool sets_own_pace(const struct history *history, __u64 allowance_ns)
{
	return usual_sleep_ns(history) > allowance_ns ||
	       2 * history->usual_sleeps > history->in_windows.sleeps;
}

static __always_inline __u64 stretch_by_idling(const struct history *history,
                                               const struct heap_watch *watch)
{
	const struct progress *seen = &history->in_windows, *usual = &history->between;
	__u64 cpu_ns = not_below_zero(seen->cpu_ns);
	__u64 expected_cpu_ns =
		in_proportion(seen->time_ns, not_below_zero(usual->cpu_ns), usual->time_ns) | 1;
	__u64 telling_ns = at_most(TELLING_RUNS * usual_run_ns(history), TELLING_CPU_NS);
	__u64 by_cpu = (cpu_ns + telling_ns) * WEIGHT_UNIT / (expected_cpu_ns + telling_ns);
	/* At most, all its delays came out of its idle time, or all of that went. */
	__u64 all_absorbed =
		(seen->time_ns + history->delay_ns) * WEIGHT_UNIT / (seen->time_ns | 1);
	__u64 never_idle = seen->time_ns * WEIGHT_UNIT / expected_cpu_ns;
	__u64 most = clamped(all_absorbed < never_idle ? all_absorbed : never_idle, WEIGHT_UNIT,
	                     MAX_STRETCH * WEIGHT_UNIT);

	if (history->delay_ns <= DENSE_DELAY * expected_cpu_ns)
		return clamped(by_cpu, watch->least_stretch | 1, most);
	if (sets_own_pace(history, watch->allowance_ns))
		return WEIGHT_UNIT;
	return history->delay_ns < DELAY_PER_MOST_SLOWING * cpu_ns
	               ? clamped(by_cpu, WEIGHT_UNIT, most)
	               : most;
}

/* Chores keep step with the work. They come unevenly, so they only correct what is in doubt. */
static __always_inline __u64 stretch_by_chores(const struct history *history, __u64 unslowed)
{
	const struct progress *seen = &history->in_windows, *usual = &history->between;
	__u64 delay = in_proportion(WEIGHT_UNIT, history->delay_ns, seen->time_ns);
	__u64 likely = unslowed - clamped(delay / DELAY_PER_LIKELY_SLOWING, 0, unslowed / 5);
	__u64 unabsorbed = at_most(unslowed, WEIGHT_UNIT);
	__u64 least = unabsorbed - clamped(delay / DELAY_PER_MOST_SLOWING, 0, unabsorbed * 7 / 8);
	__u64 expected = in_proportion(usual->chores, seen->time_ns, usual->time_ns);

	return clamped((seen->chores + TELLING_CHORES) * WEIGHT_UNIT /
	                       (expected + TELLING_CHORES * WEIGHT_UNIT / likely),
	               least, unslowed);
}

/* These functions are global, so that the verifier goes through each only once. */
__noinline __u64 find_weight(const struct history *history, const struct heap_watch *watch)
{
	if (!history || !watch)
		return WEIGHT_UNIT;
	__u64 unqueued =
		WEIGHT_UNIT - in_proportion(WEIGHT_UNIT, history->queued_between_ns,
	                                    history->between.time_ns + history->queued_between_ns);

	return unqueued * WEIGHT_UNIT /
	       stretch_by_chores(history, stretch_by_idling(history, watch));
}
