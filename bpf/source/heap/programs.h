/* Runs at the entries and the returns of an allocator's functions, while a window is open. */
#pragma once

#include "bpf/source/heap/threads.h"

enum { LONGEST_PROBE_NS = 200000 };

SHARED_ARRAY(heap_watches, struct heap_watch, 1);

/* Wakes the thread that takes probes out. The records are empty. */
struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 65536);
} heap_bell SEC(".maps");

static __always_inline void ring_bell(void)
{
	__u32 nothing = 0;

	bpf_ringbuf_output(&heap_bell, &nothing, sizeof nothing, BPF_RB_FORCE_WAKEUP);
}

/* What it has seen must then stand for the whole span. */
__noinline int cut_span(struct pace *pace, struct heap_watch *watch)
{
	if (!pace || !watch)
		return 0;
	__u64 seen_ns = time_seen(pace) + 1;
	/* Unless it never runs for so long: then work has only piled up. */
	__u64 least_ns =
		in_proportion(watch->span_ns, least_work_ns(pace), usual_run_ns(&pace->history));

	if (seen_ns < least_ns)
		seen_ns = least_ns < watch->span_ns ? least_ns : watch->span_ns;
	__u32 tid = bpf_get_current_pid_tgid();

	for (int i = 0; i < RECENT_OBJECTS; i++) {
		struct heap_object *object = array_at(&heap_objects, watch->recent[i]);

		if (object && object->tid == tid && object->window == watch->window &&
		    object->heap == watch->heap)
			object->weight =
				at_most(pace->weight * watch->span_ns / seen_ns, 0x7fffffff);
	}
	watch->seen_at_cut_ns = seen_ns;
	pace->history.in_windows.time_ns -= not_below_zero((__s64)(watch->span_ns - seen_ns));
	pace->is_through = true;
	return 0;
}

/* Gives the program's own time, since `left`. */
static __always_inline __u64 pay_for_probe(struct pace *pace, struct heap_watch *watch,
                                           __u64 trap_ns)
{
	__u64 now_ns = agent_time_ns(),
	      own_ns = at_most(now_ns - pace->left.time_ns, LONGEST_PROBE_NS);

	pace->left.time_ns = now_ns;
	__sync_fetch_and_add(&watch->cost_ns, trap_ns + own_ns);
	if (!is_in_span(pace, watch)) {
		__sync_fetch_and_add(&watch->late_cost_ns, trap_ns + own_ns);
		return own_ns;
	}
	pace->spent_ns += trap_ns + own_ns;
	pace->history.delay_ns += watch->span_ns == ENDLESS_SPAN_NS ? 0 : own_ns;
	return own_ns;
}

__noinline int leave_probe(struct pace *pace, struct heap_watch *watch, __u64 trap_ns, int is_plain)
{
	if (!pace || !watch)
		return 0;
	bool is_inside = is_in_span(pace, watch), is_endless = watch->span_ns == ENDLESS_SPAN_NS;

	if (is_inside && !is_endless && pace->spent_ns > watch->allowance_ns)
		cut_span(pace, watch);
	if (is_inside && is_endless && watch->cost_ns > watch->allowance_ns) {
		watch->seen_at_cut_ns =
			in_proportion(RECENT_COST_NS, time_seen(pace), pace->spent_ns) + 1;
		watch->cut_ns = pace->now.time_ns;
		pace->is_through = true;
	}
	if (is_endless && pace->spent_ns > RECENT_COST_NS) {
		pace->spent_ns /= 2;
		pace->seen_ns >>= 1;
	}
	if (pace->is_through == true) {
		pace->is_through++;
		ring_bell();
	}
	pace->left = pace->now;
	__u64 own_ns = pay_for_probe(pace, watch, trap_ns);

	if (is_plain && is_inside)
		learn_disturbance(&pace->trap, own_ns);
	return 0;
}

static __always_inline struct heap_thread *this_thread(void)
{
	return bpf_task_storage_get(&heap_threads, bpf_get_current_task_btf(), NULL,
	                            BPF_LOCAL_STORAGE_GET_F_CREATE);
}

/* Gives the slot of an object that it has sampled, or -1. */
__noinline int follow_call(__u64 cookie)
{
	__u64 now_ns = agent_time_ns();
	union heap_probe probe = { cookie };
	struct heap_watch *watch = array_at(&heap_watches, probe.watch);
	struct heap_thread *thread = this_thread();

	if (!watch || !thread)
		return -1;
	struct pace *pace = &thread->paces[kind_of(probe)];

	pace->now = read_clocks(bpf_get_current_task_btf(), now_ns);
	read_arguments(thread, cookie);
	bool is_current = probe.generation == watch->generation;
	bool is_way_out = is_current && leads_out_of_call(thread, probe, watch->window);
	bool is_return =
		is_way_out && condition_holds(probe.condition, condition_flags(&thread->user));
	__u64 trap_ns = arrive_at_probe(pace, watch, is_way_out);

	pace->trap.last_kind = probe.is_stepped           ? TRAP_STEPPED
	                       : is_way_out && !is_return ? TRAP_ON_THE_WAY
	                                                  : TRAP_EMULATED;
	thread->sampled.size = 0;
	if (is_return) {
		close_call(thread, watch, cookie, is_in_span(pace, watch));
	} else if (is_current && probe.call != HEAP_RETURN) {
		note_release(thread, watch, probe.call);
		open_call(thread, cookie, watch->window, now_ns);
	}
	int slot = thread->sampled.size ? keep_object(watch, &thread->sampled) : -1;

	leave_probe(pace, watch, trap_ns, slot < 0 && kind_of(probe) == WATCH_MALLOC);
	return slot;
}

__noinline int pay_for_walk(__u64 cookie)
{
	union heap_probe probe = { cookie };
	struct heap_watch *watch = array_at(&heap_watches, probe.watch);
	struct heap_thread *thread = this_thread();

	if (watch && thread)
		pay_for_probe(&thread->paces[kind_of(probe)], watch, 0);
	return 0;
}

/* The walk needs nearly all of BPF's stack, so the rest is done in calls beside it. */
static __always_inline int take_probe(void *registers)
{
	int slot = follow_call(bpf_get_attach_cookie(registers));

	if (slot < 0)
		return 0;
	if (!send_allocation(slot))
		__sync_fetch_and_add(&lost_allocations, 1);
	pay_for_walk(bpf_get_attach_cookie(registers));
	return 0;
}

SEC("?uprobe")
int watch_heap(void *registers)
{
	return take_probe(registers);
}

/* See `unprepared_program` in agent/probe/probe_group.h. */
SEC("?uprobe")
int watch_heap_singly(void *registers)
{
	return take_probe(registers);
}

__u32 visited_watch;

/* The agent runs it over a process's threads as a window opens, and to see whether it may close. */
SEC("?iter/task")
int visit_heap_thread(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;
	struct heap_watch *watch = array_at(&heap_watches, visited_watch);

	if (!task || !watch)
		return 0;
	struct heap_thread *thread = bpf_task_storage_get(&heap_threads, task, NULL, 0);

	if (!thread)
		return 0;
	struct pace *pace = &thread->paces[at_most(visited_watch % WATCH_KINDS, WATCH_KINDS - 1)];
	__u64 now_ns = agent_time_ns();

	/* Once for a window, so that its error cancels. */
	if (!watch->scheduler_lag_ns)
		watch->scheduler_lag_ns = scheduler_lag_ns(now_ns);
	struct clocks now = read_clocks_of_other(task, now_ns, watch->scheduler_lag_ns);

	if (!watch->opens_ns) {
		visit_at_opening(pace, watch, &now);
		return 0;
	}
	__u64 to_go_ns = visit_later(pace, watch, &now, !task->__state && !is_on_cpu(task));

	if (to_go_ns > watch->span_to_go_ns)
		watch->span_to_go_ns = to_go_ns;
	return 0;
}
