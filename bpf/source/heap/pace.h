/*
 * Measures how much of a thread's ordinary progress a window has seen, though the probes may slow
 * it tenfold.
 *
 * The invariant: `seen_ns` is the time from the window's opening to the thread's last probe, less
 * what the probes took, and less its waits for a CPU, which they lengthen. What a trap takes is
 * learnt on the spot, from an allocator's entry to its return, where next to nothing else happens.
 *
 * That is its progress if the thread's sleeps stay the same. But a server that is slowed waits less
 * for its next request, and so does more in that time. The stretch says how much more: it compares
 * the CPU time that windows have seen with the thread's use between them.
 */
#pragma once

#include "bpf/base/kernel.h"
#include "bpf/source/heap/shared.h"

enum {
	FIRST_TRAP_NS = 500,
	STEP_IN_TRAPS = 4,
	HISTORY_WINDOWS = 64,
	/* Past this many times the work, the traps blur its CPU time, and sleeps are counted
	   instead. */
	DENSE_COST = 4,
	MAX_STRETCH = 64,
	ONE_SLEEP = 256, /* so that counts can fade */
	LONGEST_SWITCH_NS = 30000,
	LONGEST_PLAIN_PROBE_NS = 3000,
	DISTURBANCE_HISTORY_NS = 50000000,
};

/* A thread's, from some start. */
struct clocks {
	__u64 time_ns;
	__u64 queued_ns; /* waiting for a CPU */
	__u64 off_cpu_ns;
	__u64 sleeps;
	__u64 preemptions;
};

struct progress {
	__u64 time_ns; /* not queued */
	__s64 cpu_ns;
	__u64 sleeps;
};

struct pace {
	struct clocks now;     /* at this probe */
	struct clocks left;    /* when it left the last */
	struct clocks opening; /* as a visit found it then */
	__u32 opening_window;
	__u32 window;
	__u32 was_stepped;
	__u32 is_through;
	__s64 seen_ns;
	__u64 spent_ns;   /* on probes, in this span */
	__u32 trap_ns[2]; /* emulated and stepped, in sixteenths */
	__u64 undisturbed_ns;
	__u64 weight; /* of its samples: how many like them its ordinary time would have */

	struct progress in_windows; /* from here on, they fade */
	struct progress between;
	__u64 queued_between_ns;
	__u64 delay_ns;     /* in windows, by probes and by waits for a CPU */
	__u64 usual_sleeps; /* those in windows that were as long as ever */
};

/* Where a new thread begins. */
__u32 usual_trap_ns[2] = { FIRST_TRAP_NS * 16, STEP_IN_TRAPS *FIRST_TRAP_NS * 16 };

__u64 disturbed_ns, undisturbed_ns = DISTURBANCE_HISTORY_NS / 16;

/* `off_cpu_ns` holds only while it runs: the scheduler then moves both of its terms alike. */
static __always_inline struct clocks read_clocks(struct task_struct *task, __u64 now_ns)
{
	struct clocks clocks = { .time_ns = now_ns,
		                 .off_cpu_ns = task->se.exec_start - task->se.sum_exec_runtime,
		                 .sleeps = task->nvcsw,
		                 .preemptions = task->nivcsw };

	if (bpf_core_field_exists(task->sched_info.run_delay))
		clocks.queued_ns = task->sched_info.run_delay;
	/* Each CPU's clock for tasks lags by what interrupts and the hypervisor have taken there.
	 */
	if (bpf_core_field_exists(struct cfs_rq, rq))
		clocks.off_cpu_ns += task->se.cfs_rq->rq->clock - task->se.cfs_rq->rq->clock_task;
	return clocks;
}

static __always_inline __u64 not_below_zero(__s64 value)
{
	return value & ~(value >> 63);
}

/* value × part / whole, for times of up to minutes. */
static __always_inline __u64 in_proportion(__u64 value, __u64 part, __u64 whole)
{
	return value * ((part << 16) / (whole | 1)) >> 16;
}

static __always_inline void fade(struct progress *progress)
{
	progress->time_ns -= progress->time_ns / HISTORY_WINDOWS;
	progress->cpu_ns -= progress->cpu_ns >> __builtin_ctz(HISTORY_WINDOWS);
	progress->sleeps -= progress->sleeps / HISTORY_WINDOWS;
}

static __always_inline __u64 usual_sleep_ns(const struct pace *pace)
{
	const struct progress *usual = &pace->between;

	return not_below_zero((__s64)usual->time_ns - usual->cpu_ns) * ONE_SLEEP /
	       (usual->sleeps | 1);
}

/* Whether no work can pile up for it in a window: it sleeps for long, or for a fixed time. */
static __always_inline bool sets_own_pace(const struct pace *pace, __u64 allowance_ns)
{
	return usual_sleep_ns(pace) > allowance_ns ||
	       2 * pace->usual_sleeps > pace->in_windows.sleeps;
}

/* These functions are global, so that the verifier goes through each only once. */
__noinline int find_weight(struct pace *pace, __u64 allowance_ns)
{
	if (!pace)
		return 0;
	const struct progress *seen = &pace->in_windows, *usual = &pace->between;
	__u64 expected_cpu_ns =
		in_proportion(seen->time_ns, not_below_zero(usual->cpu_ns), usual->time_ns) | 1;
	__u64 stretch = not_below_zero(seen->cpu_ns) * WEIGHT_UNIT / expected_cpu_ns;
	/* At most, all its delays came out of its idle time, or all of that went. */
	__u64 all_absorbed = (seen->time_ns + pace->delay_ns) * WEIGHT_UNIT / (seen->time_ns | 1);
	__u64 never_idle = seen->time_ns * WEIGHT_UNIT / expected_cpu_ns;

	if (pace->delay_ns > DENSE_COST * expected_cpu_ns)
		stretch = sets_own_pace(pace, allowance_ns) ? 0 : all_absorbed;
	if (stretch > all_absorbed)
		stretch = all_absorbed;
	if (stretch > never_idle)
		stretch = never_idle;
	stretch = stretch < WEIGHT_UNIT ? WEIGHT_UNIT : at_most(stretch, MAX_STRETCH * WEIGHT_UNIT);
	__u64 unqueued = WEIGHT_UNIT - in_proportion(WEIGHT_UNIT, pace->queued_between_ns,
	                                             usual->time_ns + pace->queued_between_ns);

	pace->weight = unqueued * WEIGHT_UNIT / stretch;
	return 0;
}

static __always_inline __u64 unqueued_time(const struct clocks *from, const struct clocks *to)
{
	return not_below_zero(
		(__s64)(to->time_ns - from->time_ns - (to->queued_ns - from->queued_ns)));
}

static __always_inline struct progress progress_between(const struct clocks *from,
                                                        const struct clocks *to)
{
	bool has_switched = to->sleeps != from->sleeps || to->preemptions != from->preemptions;
	__u64 time_ns = to->time_ns - from->time_ns;
	__u64 off_ns = has_switched ? to->off_cpu_ns - from->off_cpu_ns : 0;

	return (struct progress){ unqueued_time(from, to),
		                  off_ns < time_ns ? (__s64)(time_ns - off_ns) : 0,
		                  (to->sleeps - from->sleeps) * ONE_SLEEP };
}

/* For the time from a window's opening to the thread's first probe in it. */
static __always_inline struct clocks
clocks_at_opening(const struct pace *pace, const struct heap_watch *watch, const struct clocks *now)
{
	struct clocks opening = pace->window == watch->window           ? pace->left
	                        : pace->opening_window == watch->window ? pace->opening
	                                                                : *now;

	opening.time_ns = watch->opens_ns;
	return opening;
}

__noinline int enter_window(struct pace *pace, const struct heap_watch *watch)
{
	if (!pace || !watch)
		return 0;
	__u64 empty_windows = at_most(watch->window - pace->window - 1, HISTORY_WINDOWS);
	struct progress gap = progress_between(&pace->left, &pace->now);

	if (!pace->left.time_ns) {
		pace->trap_ns[false] = usual_trap_ns[false];
		pace->trap_ns[true] = usual_trap_ns[true];
	} else if (watch->span_ns != ENDLESS_SPAN_NS) {
		usual_trap_ns[false] = pace->trap_ns[false];
		usual_trap_ns[true] = pace->trap_ns[true];
		fade(&pace->in_windows);
		fade(&pace->between);
		pace->delay_ns -= pace->delay_ns / HISTORY_WINDOWS;
		pace->usual_sleeps -= pace->usual_sleeps / HISTORY_WINDOWS;
		pace->queued_between_ns -= pace->queued_between_ns / HISTORY_WINDOWS;
		pace->in_windows.time_ns += empty_windows * watch->span_ns;
		pace->between.time_ns += gap.time_ns;
		pace->between.cpu_ns += gap.cpu_ns;
		pace->between.sleeps += gap.sleeps;
		pace->queued_between_ns += pace->now.queued_ns - pace->left.queued_ns;
	}
	find_weight(pace, watch->allowance_ns);
	if (watch->span_ns == ENDLESS_SPAN_NS)
		pace->weight = WEIGHT_UNIT;
	else
		pace->in_windows.time_ns += watch->span_ns;
	pace->left = clocks_at_opening(pace, watch, &pace->now);
	pace->left.time_ns = 0;
	pace->window = watch->window;
	pace->seen_ns = 0;
	pace->spent_ns = pace->is_through = 0;
	return 0;
}

/*
 * A running mean, which a slow way through the allocator moves little. After a step, the time to
 * anywhere is a bound that is often near.
 */
static __always_inline __u64 learn_trap(struct pace *pace, __u64 gap_ns, bool is_return)
{
	__u32 *trap = &pace->trap_ns[at_most(pace->was_stepped, 1)];
	__u64 known = *trap, now = gap_ns * 16, most = known + known / (is_return ? 8 : 32);

	/* Two probes at one instruction share a trap. */
	if (now < known / 4 && !pace->was_stepped)
		return gap_ns;
	if (is_return || pace->was_stepped)
		*trap = known + (now < most ? now : most) / 8 - known / 8;
	return (known + in_proportion(known, disturbed_ns, undisturbed_ns)) / 16;
}

/* What interrupts and a hypervisor add to the program's own time, they add to a trap's too. */
static __always_inline void learn_disturbance(struct pace *pace, __u64 own_ns)
{
	if (own_ns > LONGEST_PLAIN_PROBE_NS)
		__sync_fetch_and_add(&disturbed_ns, own_ns);
	else
		pace->undisturbed_ns += own_ns;
	if (pace->undisturbed_ns < DISTURBANCE_HISTORY_NS / 256)
		return;
	undisturbed_ns += pace->undisturbed_ns - undisturbed_ns / 256;
	disturbed_ns -= disturbed_ns / 256;
	pace->undisturbed_ns = 0;
}

static __always_inline bool is_near(__u64 value, __u64 other)
{
	return value - (other - other / 10) < other / 5;
}

/* Call it first at each probe, once `now` is set. Gives what the trap has cost. */
__noinline __u64 arrive_at_probe(struct pace *pace, const struct heap_watch *watch, int is_return)
{
	if (!pace || !watch)
		return 0;
	__u64 opens_ns = watch->opens_ns;

	if (pace->window != watch->window || !pace->left.time_ns)
		enter_window(pace, watch);
	__u64 trap_ns = learn_trap(pace, pace->now.time_ns - pace->left.time_ns, is_return);
	bool is_first = pace->left.time_ns < opens_ns;

	if (!opens_ns || pace->now.time_ns < opens_ns || pace->is_through)
		return trap_ns;
	if (is_first)
		pace->left.time_ns = opens_ns;
	struct progress gap = progress_between(&pace->left, &pace->now);

	/* Mostly the agent has come by, and this is what the switches took. */
	if (pace->now.preemptions != pace->left.preemptions && gap.time_ns < LONGEST_SWITCH_NS)
		gap.time_ns = gap.cpu_ns = trap_ns;
	pace->seen_ns += (__s64)(gap.time_ns - trap_ns);
	pace->is_through = pace->seen_ns > (__s64)watch->span_ns || watch->cut_ns;
	if (pace->is_through || watch->span_ns == ENDLESS_SPAN_NS)
		return trap_ns;
	pace->delay_ns += pace->now.time_ns - pace->left.time_ns - gap.time_ns + trap_ns;
	if (is_first)
		return trap_ns;
	pace->in_windows.cpu_ns += gap.cpu_ns - (__s64)trap_ns;
	pace->in_windows.sleeps += gap.sleeps;
	if (gap.sleeps == ONE_SLEEP && is_near(gap.time_ns - gap.cpu_ns, usual_sleep_ns(pace)))
		pace->usual_sleeps += ONE_SLEEP;
	return trap_ns;
}

static __always_inline bool is_in_span(const struct pace *pace, const struct heap_watch *watch)
{
	return watch->opens_ns && pace->now.time_ns >= watch->opens_ns && !pace->is_through;
}

/* How much of its span a thread has yet to go through, when it is at no probe. */
static __always_inline __u64 span_to_go(const struct pace *pace, const struct heap_watch *watch,
                                        const struct clocks *now, bool is_queued)
{
	bool has_begun = pace->window == watch->window && pace->left.time_ns >= watch->opens_ns;
	struct clocks last = has_begun ? pace->left : clocks_at_opening(pace, watch, now);
	/* The kernel adds a wait for a CPU only when it ends. */
	__s64 seen_ns = (has_begun ? pace->seen_ns : 0) +
	                (is_queued ? 0 : (__s64)unqueued_time(&last, now));

	return has_begun && pace->is_through ? 0 : not_below_zero((__s64)watch->span_ns - seen_ns);
}
