/*
 * Measures how much of a thread's ordinary progress a window has seen, though the probes may slow
 * it tenfold.
 *
 * The invariant: `seen_ns` is the time from the window's opening to the thread's last probe, less
 * what the probes took. What a trap takes is learnt on the spot, from an allocator's entry to its
 * return, where next to nothing else happens.
 *
 * That is its progress if the thread's other time stays the same. But a server that is slowed waits
 * less for its next request, and so does more in that time. The stretch says how much more: it
 * compares the CPU time that windows have seen with the thread's use between them.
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
};

struct progress {
	__u64 time_ns;
	__s64 cpu_ns;
	__u64 sleeps;
};

struct pace {
	__u32 window;
	__u32 stretch;
	__u64 left_ns; /* when it left its last probe, and the rest as of then */
	__u64 off_cpu_ns;
	__u64 sleeps;
	__u64 preemptions;
	__u32 was_stepped;
	__u32 is_through;
	__s64 seen_ns;
	__u32 trap_ns[2]; /* emulated and stepped, in sixteenths */

	struct progress in_windows; /* these three fade */
	struct progress between;
	__u64 cost_ns;
};

/* Where a new thread begins. */
__u32 usual_trap_ns[2] = { FIRST_TRAP_NS * 16, STEP_IN_TRAPS *FIRST_TRAP_NS * 16 };

/* From an arbitrary start. The scheduler moves both fields alike while the task runs. */
static __always_inline __u64 time_off_cpu(struct task_struct *task)
{
	__u64 off_ns = task->se.exec_start - task->se.sum_exec_runtime;

	/* Each CPU's clock for tasks lags by what interrupts and the hypervisor have taken there.
	 */
	if (bpf_core_field_exists(struct cfs_rq, rq))
		off_ns += task->se.cfs_rq->rq->clock - task->se.cfs_rq->rq->clock_task;
	return off_ns;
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

/* These functions are global, so that the verifier goes through each only once. */
__noinline int find_stretch(struct pace *pace)
{
	if (!pace)
		return 0;
	const struct progress *seen = &pace->in_windows, *usual = &pace->between;
	__u64 usual_cpu_ns = not_below_zero(usual->cpu_ns);
	__u64 expected_cpu_ns = in_proportion(seen->time_ns, usual_cpu_ns, usual->time_ns) | 1;
	__u64 stretch = not_below_zero(seen->cpu_ns) * STRETCH_UNIT / expected_cpu_ns;

	if (pace->cost_ns > DENSE_COST * expected_cpu_ns && seen->sleeps && usual->sleeps)
		stretch = in_proportion(usual->time_ns * STRETCH_UNIT / (seen->time_ns | 1),
		                        seen->sleeps, usual->sleeps);
	/* At most, all that the probes took came out of its idle time, or all of that went. */
	__u64 all_absorbed = (seen->time_ns + pace->cost_ns) * STRETCH_UNIT / (seen->time_ns | 1);
	__u64 never_idle = seen->time_ns * STRETCH_UNIT / expected_cpu_ns;

	if (stretch > all_absorbed)
		stretch = all_absorbed;
	if (stretch > never_idle)
		stretch = never_idle;
	pace->stretch = stretch < STRETCH_UNIT ? STRETCH_UNIT
	                                       : at_most(stretch, MAX_STRETCH * STRETCH_UNIT);
	return 0;
}

/* What has happened to the thread since its last probe. Sleeps are in 256ths, to fade. */
static __always_inline struct progress take_gap(struct pace *pace, struct task_struct *task,
                                                __u64 now_ns)
{
	struct progress gap = { now_ns - pace->left_ns, (__s64)(now_ns - pace->left_ns),
		                (task->nvcsw - pace->sleeps) * 256 };

	if (!gap.sleeps && task->nivcsw == pace->preemptions)
		return gap;
	__u64 off_cpu_ns = time_off_cpu(task), off_ns = off_cpu_ns - pace->off_cpu_ns;

	gap.cpu_ns = off_ns < gap.time_ns ? (__s64)(gap.time_ns - off_ns) : 0;
	pace->off_cpu_ns = off_cpu_ns;
	pace->sleeps = task->nvcsw;
	pace->preemptions = task->nivcsw;
	return gap;
}

static __always_inline void enter_window(struct pace *pace, const struct heap_watch *watch,
                                         const struct progress *gap)
{
	__u64 empty_windows = at_most(watch->window - pace->window - 1, HISTORY_WINDOWS);

	if (!pace->left_ns) {
		pace->trap_ns[false] = usual_trap_ns[false];
		pace->trap_ns[true] = usual_trap_ns[true];
	} else if (watch->span_ns != ENDLESS_SPAN_NS) {
		usual_trap_ns[false] = pace->trap_ns[false];
		usual_trap_ns[true] = pace->trap_ns[true];
		fade(&pace->in_windows);
		fade(&pace->between);
		pace->cost_ns -= pace->cost_ns / HISTORY_WINDOWS;
		pace->in_windows.time_ns += empty_windows * watch->span_ns;
		pace->between.time_ns += gap->time_ns;
		pace->between.cpu_ns += gap->cpu_ns;
		pace->between.sleeps += gap->sleeps;
	}
	find_stretch(pace);
	if (watch->span_ns == ENDLESS_SPAN_NS)
		pace->stretch = STRETCH_UNIT;
	else
		pace->in_windows.time_ns += watch->span_ns;
	pace->window = watch->window;
	pace->seen_ns = 0;
	pace->is_through = false;
}

/* A running median. After a step, the time to anywhere is a bound that is often near. */
static __always_inline __u64 learn_trap(struct pace *pace, __u64 gap_ns, bool is_return)
{
	__u32 *trap = &pace->trap_ns[at_most(pace->was_stepped, 1)], step = *trap / 128;

	/* Two probes at one instruction share a trap. */
	if (gap_ns * 16 < *trap / 4 && !pace->was_stepped)
		return gap_ns;
	if (gap_ns * 16 < *trap)
		*trap -= is_return || pace->was_stepped ? step : 0;
	else
		*trap += is_return ? step : pace->was_stepped ? step / 4 : 0;
	return *trap / 16;
}

/* Time that it waited for a CPU is its own only as far as it would have needed one anyway. */
static __always_inline __s64 own_time(const struct pace *pace, const struct progress *gap)
{
	__u64 work_ns = not_below_zero(pace->in_windows.cpu_ns);

	if (gap->sleeps || gap->cpu_ns == (__s64)gap->time_ns)
		return (__s64)gap->time_ns;
	return gap->cpu_ns +
	       (__s64)in_proportion(gap->time_ns - gap->cpu_ns, work_ns, work_ns + pace->cost_ns);
}

/* Call it first at each probe. Gives what the trap has cost. */
__noinline __u64 arrive_at_probe(struct pace *pace, struct heap_watch *watch, __u64 now_ns,
                                 int is_return)
{
	if (!pace || !watch)
		return 0;
	struct progress gap = take_gap(pace, bpf_get_current_task_btf(), now_ns);
	__u64 opens_ns = watch->opens_ns;
	bool is_first = pace->window != watch->window || !pace->left_ns;

	if (is_first)
		enter_window(pace, watch, &gap);
	__u64 trap_ns = learn_trap(pace, gap.time_ns, is_return);

	if (!opens_ns || now_ns < opens_ns || pace->is_through)
		return trap_ns;
	if (is_first || pace->left_ns < opens_ns)
		gap = (struct progress){ now_ns - opens_ns, 0, gap.sleeps ? 256 : 0 };
	pace->seen_ns += (gap.cpu_ns ? own_time(pace, &gap) : (__s64)gap.time_ns) - (__s64)trap_ns;
	pace->is_through = pace->seen_ns > (__s64)watch->span_ns || watch->cut_ns;
	if (!pace->is_through && watch->span_ns != ENDLESS_SPAN_NS) {
		pace->in_windows.cpu_ns += gap.cpu_ns - (__s64)trap_ns;
		pace->in_windows.sleeps += gap.sleeps;
		pace->cost_ns += trap_ns;
	}
	return trap_ns;
}

static __always_inline bool is_in_span(const struct pace *pace, const struct heap_watch *watch,
                                       __u64 now_ns)
{
	return watch->opens_ns && now_ns >= watch->opens_ns && !pace->is_through;
}
