/* Runs at the entries and the returns of an allocator's functions, while a window is open. */
#pragma once

#include "bpf/source/heap/threads.h"

/* A burst can bring far more samples than the agent has planned for, before it can answer. */
enum { SAMPLES_TO_DOUBLE_INTERVAL = 512, MAX_INTERVAL = 1 << 30 };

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

__noinline int leave_probe(struct pace *pace, struct heap_watch *watch, __u64 arrived_ns,
                           __u64 trap_ns)
{
	if (!pace || !watch)
		return 0;
	bool is_inside = is_in_span(pace, watch, arrived_ns);

	if (is_inside && watch->cost_ns > watch->allowance_ns && !watch->cut_ns) {
		watch->seen_at_cut_ns = not_below_zero(pace->seen_ns);
		watch->cut_ns = arrived_ns;
		ring_bell();
	} else if (pace->is_through == true) {
		pace->is_through++;
		ring_bell();
	}
	pace->left_ns = bpf_ktime_get_ns() + agent_clock_offset_ns;
	__u64 cost_ns = trap_ns + at_most(pace->left_ns - arrived_ns, LONGEST_CALL_NS);
	__u64 through_ns = pace->left_ns + watch->span_ns - pace->seen_ns;

	__sync_fetch_and_add(&watch->cost_ns, cost_ns);
	if (!is_inside)
		__sync_fetch_and_add(&watch->late_cost_ns, cost_ns);
	else if (through_ns > watch->open_until_ns)
		watch->open_until_ns = through_ns;
	return 0;
}

/* Gives what the trap has cost. */
__noinline __u64 follow_call(struct heap_thread *thread, struct heap_watch *watch, __u64 cookie,
                             __u64 now_ns)
{
	union heap_probe probe = { cookie };

	if (!thread || !watch)
		return 0;
	struct pace *pace = &thread->paces[kind_of(probe)];

	read_arguments(thread, cookie);
	bool is_current = probe.generation == watch->generation;
	bool is_return = is_current && ends_call(thread, probe, watch->window);
	__u64 trap_ns = arrive_at_probe(pace, watch, now_ns, is_return);

	pace->was_stepped = probe.is_stepped;
	thread->sampled.size = 0;
	if (is_return) {
		close_call(thread, watch, cookie, is_in_span(pace, watch, now_ns));
	} else if (is_current && probe.call != HEAP_RETURN) {
		note_release(thread, watch, probe.call);
		open_call(thread, cookie, watch->window, now_ns);
	}
	return trap_ns;
}

SEC("?uprobe")
int watch_heap(void *registers)
{
	__u64 now_ns = bpf_ktime_get_ns() + agent_clock_offset_ns;
	union heap_probe probe = { bpf_get_attach_cookie(registers) };
	struct heap_watch *watch = array_at(&heap_watches, probe.watch);
	struct heap_thread *thread = bpf_task_storage_get(&heap_threads, bpf_get_current_task_btf(),
	                                                  NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);

	if (!watch || !thread)
		return 0;
	__u64 trap_ns = follow_call(thread, watch, probe.cookie, now_ns);

	if (thread->sampled.size) {
		sample_object(watch, &thread->sampled);
		if (watch->sampled % SAMPLES_TO_DOUBLE_INTERVAL == 0 &&
		    watch->interval < MAX_INTERVAL)
			watch->interval *= 2;
	}
	leave_probe(&thread->paces[kind_of(probe)], watch, now_ns, trap_ns);
	return 0;
}
