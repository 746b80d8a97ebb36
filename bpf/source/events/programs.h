/*
 * Samples perf events and tracepoints. A small program meets every hit on the host, and passes the
 * few that are drawn to a walker. That has every runtime's step from the start, since a new process
 * has many of its events in less time than it takes to load one.
 *
 * The invariant: the kernel never runs one event's program twice at once on a CPU, so a tally needs
 * no lock. Any other program can be under way, or come in between, so the walk is a spare one.
 *
 * Tracepoints are met raw where they can be. That costs less, and the kernel drops no tick of the
 * clock meanwhile, as it may during the other two types of program.
 */
#pragma once

#include "bpf/runtime/runtimes.h"
#include "bpf/sample/sample.h"
#include "bpf/source/events/rounds.h"
#include "bpf/walk/spare_walks.h"

/* MAX_EVENTS for each CPU. */
SHARED_ARRAY(event_tallies, struct event_tally, 1);

/* No tail call leads to a program of another type. */
struct walker_slot {
	__uint(type, BPF_MAP_TYPE_PROG_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u32);
} event_walker SEC(".maps"), system_call_walker SEC(".maps"), tracepoint_walker SEC(".maps");

/* Tells a walker whose hit it has: 1 more than the event's index, or 0 once it has been read. */
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u64);
} drawn_events SEC(".maps");

static __always_inline struct event_tally *tally_of(__u32 index)
{
	return array_at(&event_tallies, bpf_get_smp_processor_id() * MAX_EVENTS + index);
}

/* The agent's work for one sample would cause the next. Most interrupts come to an idle CPU. */
static __always_inline bool has_events(struct task_struct *task, enum raw_kind kind)
{
	if (scope == SCOPE_ALL && kind == RAW_TRACEPOINT && !task->pid)
		return true;
	return is_target(task) && task->tgid != agent_tgid;
}

static __always_inline void meet_hit(void *context, __u32 index, enum raw_kind kind,
                                     __u64 kernel_period, struct walker_slot *walker)
{
	struct event_tally *tally = tally_of(index);

	if (!tally || event_settings.has_ended)
		return;
	tally->host_hits++;
	if (!has_events(bpf_get_current_task_btf(), kind) || !is_drawn(tally, index))
		return;
	__u64 *drawn = array_at(&drawn_events, 0);

	tally->weight = tally->length * (event_settings.counters >> index & 1 ? kernel_period : 1);
	if (drawn && !__sync_val_compare_and_swap(drawn, 0, index + 1)) {
		bpf_tail_call(context, walker, 0);
		*drawn = 0;
	}
	tally->unsent += tally->weight;
}

static __always_inline __u32 index_in_cookie(void *context)
{
	return at_most(bpf_get_attach_cookie(context), MAX_EVENTS - 1);
}

SEC("?perf_event")
int meet_event(struct bpf_perf_event_data *context)
{
	meet_hit(context, index_in_cookie(context), RAW_EVENT, context->sample_period,
	         &event_walker);
	return 0;
}

/* A program of this type that gives 0 hides the hit from every perf on the host. */
enum { PASS_HIT_ON = 1 };

SEC("?tracepoint")
int meet_system_call(void *context)
{
	meet_hit(context, index_in_cookie(context), RAW_TRACEPOINT, 1, &system_call_walker);
	return PASS_HIT_ON;
}

/* Before Linux 6.10 a raw tracepoint has no cookie, so each index has its own program. */
#define MEET_TRACEPOINT(index) \
	SEC("?raw_tp") int meet_tracepoint_##index(void *context) \
	{ \
		meet_hit(context, index, RAW_TRACEPOINT, 1, &tracepoint_walker); \
		return 0; \
	}

MEET_TRACEPOINT(0)
MEET_TRACEPOINT(1)
MEET_TRACEPOINT(2)
MEET_TRACEPOINT(3)
MEET_TRACEPOINT(4)
MEET_TRACEPOINT(5)
MEET_TRACEPOINT(6)
MEET_TRACEPOINT(7)

static __always_inline bool send_hit(void *context, struct walker *walker, enum raw_kind kind)
{
	struct walk *walk = walker->walk;
	long kernel_size = kind == RAW_EVENT
	                           ? take_kernel_frames(context, walk->frames)
	                           : bpf_get_stack(context, walk->frames, KERNEL_STACK_SIZE, 0);
	struct sampled_event event = walk->sample.event;

	begin_sample(walker, bpf_get_current_task_btf(), kind, kernel_size);
	walk->sample.event = event;
	take_runtime_step(walker, ~0U);
	return send_sample(walker, false);
}

static __always_inline void sample_hit(void *context, enum raw_kind kind)
{
	__u64 *drawn = array_at(&drawn_events, 0);

	if (!drawn)
		return;
	__u32 index = at_most(__sync_lock_test_and_set(drawn, 0) - 1, MAX_EVENTS - 1);
	struct event_tally *tally = tally_of(index);
	__u64 start_ns = bpf_ktime_get_ns();
	bool is_sent = false, has_copy = false;

	if (!tally)
		return;
	struct walker walker = { .walk = used_buffer_parts() < MOST_PARTS ? take_spare_walk()
		                                                          : NULL };
	if (walker.walk) {
		walker.walk->sample.event = (struct sampled_event){ tally->weight, index };
		is_sent = send_hit(context, &walker, kind);
		has_copy = walker.walk->sample.end == WALK_MISSED;
		give_back_walk(walker.walk);
	}
	__u64 end_ns = bpf_ktime_get_ns();

	tally->samples += is_sent;
	tally->unsent += is_sent ? 0 : tally->weight;
	tally->busy_ns += end_ns - start_ns;
	pay_for_sample(index, end_ns, end_ns - start_ns, has_copy);
}

SEC("?perf_event")
int walk_at_event(struct bpf_perf_event_data *context)
{
	sample_hit(context, RAW_EVENT);
	return 0;
}

SEC("?tracepoint")
int walk_at_system_call(void *context)
{
	sample_hit(context, RAW_TRACEPOINT);
	return PASS_HIT_ON;
}

SEC("?raw_tp")
int walk_at_tracepoint(void *context)
{
	sample_hit(context, RAW_TRACEPOINT);
	return 0;
}
