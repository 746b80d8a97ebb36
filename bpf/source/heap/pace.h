/*
 * Measures how far a thread has come in a window's span, though the probes may slow it tenfold.
 *
 * The invariant: `seen_ns` is the time from the window's opening to the thread's last probe, less
 * what the probes took, and less its waits for a CPU, which they lengthen. Only the thread writes
 * its pace, apart from the fields for visits.
 */
#pragma once

#include "bpf/source/heap/history.h"
#include "bpf/source/heap/trap.h"

enum { LONGEST_SWITCH_NS = 30000, MOST_COST_PER_WORK = 40 };

struct pace {
	struct clocks now;  /* at this probe */
	struct clocks left; /* when it left the last */
	__u64 heap;         /* a thread outlasts an exec */
	__u32 window;
	__u32 is_through;
	__s64 seen_ns;
	__u64 spent_ns; /* on probes, in this span */
	__u64 weight;   /* of its samples: how many like them its ordinary time would have */
	struct trap_timer trap;
	struct history history;

	/* What visits have found. */
	struct clocks opening;
	__u64 opening_window;
	__u64 ended_window;    /* the last whose span was found to be over */
	struct progress tails; /* of such spans, after the thread's last probe in each */
};

static __always_inline void add_work(struct progress *sum, struct progress work)
{
	sum->cpu_ns += work.cpu_ns;
	sum->chores += work.chores;
}

static __always_inline __u64 least_work_ns(const struct pace *pace)
{
	return pace->spent_ns / MOST_COST_PER_WORK;
}

/* A small error in what traps take could leave nothing of it. */
static __always_inline __u64 time_seen(const struct pace *pace)
{
	return least_work_ns(pace) + not_below_zero(pace->seen_ns - (__s64)least_work_ns(pace));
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
	struct progress *in_windows = &pace->history.in_windows;
	bool is_endless = watch->span_ns == ENDLESS_SPAN_NS;

	if (!pace->left.time_ns) {
		__builtin_memcpy(pace->trap.sixteenths, usual_trap_sixteenths,
		                 sizeof usual_trap_sixteenths);
	} else if (!is_endless) {
		__builtin_memcpy(usual_trap_sixteenths, pace->trap.sixteenths,
		                 sizeof usual_trap_sixteenths);
		add_pause(&pace->history, &pace->left, &pace->now);
		in_windows->time_ns +=
			at_most(watch->window - pace->window - 1, HISTORY_WINDOWS) * watch->span_ns;
		add_work(in_windows, pace->tails);
	}
	pace->weight = is_endless ? WEIGHT_UNIT : find_weight(&pace->history, watch);
	in_windows->time_ns += is_endless ? 0 : watch->span_ns;
	pace->left = clocks_at_opening(pace, watch, &pace->now);
	pace->left.time_ns = pace->spent_ns = 0;
	pace->tails = (struct progress){ 0 };
	pace->window = watch->window;
	pace->seen_ns = pace->is_through = 0;
	return 0;
}

/* The part of a step that falls inside the span. */
static __always_inline struct progress work_in_span(const struct progress *step, __s64 to_go_ns)
{
	__u64 inside_ns = not_below_zero(to_go_ns);

	if (inside_ns >= step->time_ns)
		return *step;
	return (struct progress){ .cpu_ns = (__s64)in_proportion(step->cpu_ns, inside_ns,
		                                                 step->time_ns),
		                  .chores = in_proportion(step->chores, inside_ns, step->time_ns) };
}

/*
 * Call it first at each probe, once `now` is set. `is_inside` says that only the allocator has run
 * since the last. Gives what the trap has cost.
 */
__noinline __u64 arrive_at_probe(struct pace *pace, const struct heap_watch *watch, int is_inside)
{
	if (!pace || !watch)
		return 0;
	__u64 opens_ns = watch->opens_ns;

	if (pace->heap != watch->heap) {
		pace->heap = watch->heap;
		pace->history = (struct history){ 0 };
		pace->left.time_ns = pace->window = 0;
	}
	if (pace->window != watch->window)
		enter_window(pace, watch);
	__u64 trap_ns = learn_trap(&pace->trap, pace->now.time_ns - pace->left.time_ns, is_inside);
	bool is_first = pace->left.time_ns < opens_ns;

	if (!opens_ns || pace->now.time_ns < opens_ns || pace->is_through)
		return trap_ns;
	if (is_first)
		pace->left.time_ns = opens_ns;
	struct progress step = progress_between(&pace->left, &pace->now);
	__s64 to_go_ns = (__s64)watch->span_ns - pace->seen_ns;

	/* Mostly the agent has come by, and this is what the switches took. */
	if (pace->now.preemptions != pace->left.preemptions && step.time_ns < LONGEST_SWITCH_NS)
		step.time_ns = step.cpu_ns = trap_ns;
	pace->seen_ns += (__s64)(step.time_ns - trap_ns);
	pace->is_through = time_seen(pace) > watch->span_ns || watch->cut_ns;
	if (watch->span_ns == ENDLESS_SPAN_NS)
		return trap_ns;
	if (pace->ended_window != watch->window)
		add_work(&pace->history.in_windows, work_in_span(&step, to_go_ns));
	if (pace->is_through)
		return trap_ns;
	pace->history.delay_ns += pace->now.time_ns - pace->left.time_ns - step.time_ns + trap_ns;
	pace->history.in_windows.cpu_ns -= (__s64)trap_ns;
	if (!is_first)
		add_sleeps(&pace->history, &step);
	return trap_ns;
}

static __always_inline bool is_in_span(const struct pace *pace, const struct heap_watch *watch)
{
	return watch->opens_ns && pace->now.time_ns >= watch->opens_ns && !pace->is_through;
}

static __always_inline void visit_at_opening(struct pace *pace, const struct heap_watch *watch,
                                             const struct clocks *now)
{
	pace->opening = *now;
	pace->opening_window = watch->window;
}

/* Gives how much of its span the thread has yet to go through. */
static __always_inline __u64 visit_later(struct pace *pace, const struct heap_watch *watch,
                                         const struct clocks *now, bool is_queued)
{
	bool has_begun = pace->window == watch->window && pace->left.time_ns >= watch->opens_ns;
	struct clocks last = has_begun ? pace->left : clocks_at_opening(pace, watch, now);
	struct progress step = progress_between(&last, now);
	__s64 to_go_ns = (__s64)watch->span_ns - (has_begun ? pace->seen_ns : 0);

	if ((has_begun && pace->is_through) || pace->ended_window == watch->window)
		return 0;
	/* The kernel adds a wait for a CPU only when it ends. */
	__s64 left_ns = to_go_ns - (is_queued ? 0 : (__s64)step.time_ns);

	if (left_ns > 0)
		return left_ns;
	add_work(&pace->tails, work_in_span(&step, to_go_ns));
	pace->ended_window = watch->window;
	return 0;
}
