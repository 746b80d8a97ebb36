/*
 * Takes each thread once. A roll call tells the agent of all, and it then wants the stack of each
 * until it has a good one. A thread that is on a CPU is left to that CPU's clock.
 */
#pragma once

#include "bpf/source/moment/shared.h"
#include "bpf/source/waits/programs.h"

/* A bit for each TID. Only the agent writes it. */
SHARED_ARRAY(wanted_threads, __u64, PID_LIMIT / 64);

struct moment_pass moment_pass;

static __always_inline bool is_wanted(struct task_struct *task)
{
	__u32 tid = thread_id(task);
	const __u64 *word = array_at(&wanted_threads, tid / 64);

	return word && *word >> tid % 64 & 1;
}

static __always_inline bool has_room(void)
{
	if (bpf_ringbuf_query(&records, BPF_RB_AVAIL_DATA) <= records_size / 4)
		return true;
	moment_pass.skipped++;
	return false;
}

SEC("?iter/task")
int call_thread(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;

	if (task && task->tgid != agent_tgid && is_target(task) && !is_wanted(task) && has_room())
		send_times(task, task->flags & PF_EXITING ? THREAD_GONE : state_of(task), 0);
	return 0;
}

SEC("?iter.s/task")
int show_thread(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;
	struct walker walker = { .walk = array_at(&visit_walk, 0), .sleeper = task };

	if (!task || !walker.walk || task->flags & PF_EXITING || !is_wanted(task) ||
	    !is_target(task))
		return 0;
	moment_pass.visited++;
	walker.walk->switches = count_switches(task);
	memory_fence(); /* the state and the stack are read after that count; see has_moved() */
	enum thread_state state = state_of(task);

	if (state != THREAD_RUNNING && has_room())
		send_wait(&walker, task, state);
	return 0;
}
