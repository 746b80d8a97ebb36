/*
 * Takes the stack of whoever ends a wait that a visit has seen. So a wait's chance follows its
 * length, and every other wake-up on the host costs one look at the woken task.
 */
#pragma once

#include "bpf/runtime/runtimes.h"
#include "bpf/sample/sample.h"
#include "bpf/source/waits/visit.h"

/* For each class of wait, on each CPU. */
enum { WAKER_INTERVAL_NS = 20000000, WAKER_BURST = 64 };

/* Waking many at once walks one stack again and again, so a slow walk counts for up to eight. */
enum { QUICK_WALK_NS = 20000, MOST_RATIONS_A_WALK = 8 };

/* A flood of one class must not crowd out the next. */
enum waker_class { WOKEN_SOON, WOKEN_AS_USUAL, WOKEN_ELSEWHERE, WAKER_CLASS_COUNT };

struct waker_rations {
	__u64 paid_ns[WAKER_CLASS_COUNT];
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct waker_rations);
} waker_rations SEC(".maps");

/* Gives the account that has paid for it, or NULL. */
static __always_inline __u64 *pay_for_waker(struct visit *visit, const struct task_struct *waker,
                                            __u64 now_ns)
{
	struct waker_rations *rations = array_at(&waker_rations, 0);
	bool is_long = now_ns - visit->since_ns >= LONG_WAIT_NS;
	bool is_elsewhere = visit->sp != visit->woken_sp;

	visit->since_ns = 0;
	visit->woken_sp = visit->sp;
	/* On an idle CPU it is an interrupt, mostly the wait's own timer. */
	if (!rations || (!is_long && !waker->pid))
		return NULL;
	__u64 *paid_ns = !is_long       ? &rations->paid_ns[WOKEN_SOON]
	                 : is_elsewhere ? &rations->paid_ns[WOKEN_ELSEWHERE]
	                                : &rations->paid_ns[WOKEN_AS_USUAL];

	return take_ration_of(paid_ns, now_ns, WAKER_INTERVAL_NS, WAKER_BURST) ? paid_ns : NULL;
}

/* Its kernel frames only tell the agent whether this is an interrupt. */
static __always_inline void describe_outsider(struct walk *walk, const struct task_struct *task,
                                              long kernel_size, __u64 now_ns)
{
	walk->sample = (struct raw_sample){
		.time_ns = now_ns,
		.kernel_count = kernel_size > 0 ? (__u64)kernel_size / sizeof(__u64) : 0,
		.end = WALK_NO_USER_PART,
		.kind = RAW_WAKER,
	};
	walk->has_news = walk->has_urgent_news = 0;
	__builtin_memcpy(walk->sample.thread_name, task->comm, TASK_NAME_SIZE);
}

/* It runs in the waker's context, with interrupts off unless a task wakes itself. */
SEC("?tp_btf/sched_waking")
int catch_waker(__u64 *arguments)
{
	struct task_struct *woken = (void *)arguments[0];
	struct visit *visit = bpf_task_storage_get(&visits, woken, NULL, 0);

	if (!visit || !visit->since_ns || visit->switches != count_switches(woken) ||
	    visit->state != THREAD_BLOCKED || is_on_cpu(woken))
		return 0;
	struct task_struct *waker = bpf_get_current_task_btf();
	struct walker walker = { .walk = array_at(&walks, 0) };
	struct walk *walk = walker.walk;
	__u64 now_ns = agent_time_ns();

	__u64 *paid_ns = pay_for_waker(visit, waker, now_ns);

	if (!walk || !paid_ns)
		return 0;
	long kernel_size = bpf_get_stack(arguments, walk->frames, KERNEL_STACK_SIZE, 0);

	if (is_target(waker)) {
		begin_sample(&walker, waker, RAW_WAKER, kernel_size);
		take_runtime_step(&walker, loaded_runtimes);
	} else {
		describe_outsider(walk, waker, kernel_size, now_ns);
	}
	walk->sample.woken.tid = thread_id(woken);
	walk->sample.woken.unseen_us = (walk->sample.time_ns - visit->time_ns) / 1000;
	send_sample(&walker, false);
	*paid_ns += WAKER_INTERVAL_NS *
	            at_most((agent_time_ns() - now_ns) / QUICK_WALK_NS, MOST_RATIONS_A_WALK - 1);
	return 0;
}
