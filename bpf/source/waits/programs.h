/*
 * Waiting threads are sampled like running ones: the agent visits all threads at the sampling rate.
 * How long they waited comes from the scheduler's own sums, so a context switch costs next to
 * nothing. Only a wait that ends before its stack is read is left for the thread's next switch.
 */
#pragma once

#include "bpf/runtime/runtimes.h"
#include "bpf/sample/sample.h"
#include "bpf/source/waits/thread_state.h"
#include "bpf/source/waits/wakers.h"

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct walk);
} visit_walk SEC(".maps");

struct wait_control wait_control;

static __always_inline bool has_waits(struct task_struct *task)
{
	return !(task->flags & PF_KTHREAD) && task->tgid != agent_tgid && is_target(task);
}

static __always_inline bool send_times(struct task_struct *task, enum thread_state state,
                                       __u64 same_wait_until_ns)
{
	struct {
		struct raw_sample sample;
		struct thread_times times;
	} record = { 0 };

	describe_task(&record.sample, task, RAW_TIMES, NULL);
	record.times.start_ns = task->start_time + agent_clock_offset_ns;
	record.times.cpu_ns = task->se.sum_exec_runtime;
	if (bpf_core_field_exists(task->sched_info.run_delay))
		record.times.runnable_ns = task->sched_info.run_delay;
	record.times.sleeps = task->nvcsw;
	record.times.same_wait_until_ns = same_wait_until_ns;
	record.times.state = state;
	return bpf_ringbuf_output(&records, &record, sizeof record, BPF_RB_NO_WAKEUP) == 0;
}

/*
 * The kernel leaves the functions that sleep out of a task's stack. The outermost of them is what
 * tells one of its own locks from a disk, so it is found from its caller. Gives the frames' size.
 */
static __always_inline long take_sleeping_frames(struct task_struct *task, __u64 *frames)
{
	long size = bpf_get_task_stack(task, frames + 1, KERNEL_STACK_SIZE - sizeof *frames, 0);

	if (size <= 0)
		return size;
	frames[0] = kernel_callee(frames[1]) + 1; /* like a return address */
	return size + (long)sizeof *frames;
}

/* False if nothing was sent. */
static __always_inline bool send_wait(struct walker *walker, struct task_struct *task,
                                      enum thread_state state)
{
	struct walk *walk = walker->walk;
	bool is_in_d_state = state == THREAD_BLOCKED && is_uninterruptible(task);
	long kernel_size = walker->sleeper && is_in_d_state
	                           ? take_sleeping_frames(task, walk->frames)
	                           : bpf_get_task_stack(task, walk->frames, KERNEL_STACK_SIZE, 0);

	begin_sample(walker, task, state == THREAD_BLOCKED ? RAW_BLOCKED : RAW_RUNNABLE,
	             kernel_size);
	walk->sample.is_uninterruptible = is_in_d_state;
	walk->sample.is_throttled = state == THREAD_THROTTLED;
	take_runtime_step(walker, loaded_runtimes);
	return send_sample(walker, true);
}

static __always_inline void sample_wait(struct task_struct *task, struct visit *visit,
                                        enum thread_state state, bool is_first_try)
{
	struct walker walker = { .walk = array_at(&visit_walk, 0), .sleeper = task };
	struct walk *walk = walker.walk;

	if (!walk)
		return;
	walk->switches = visit->switches;
	memory_fence(); /* the stack is read after that count; see has_moved() */
	if (send_wait(&walker, task, state)) {
		/* The agent may find an interpreter at this miss, and a wait can last for ever. */
		bool is_early = is_first_try && walk->sample.end == WALK_MISSED &&
		                !walk->sample.runtime_count;

		/* The copy may not reach the root, but the rules that it teaches lead further. */
		bool is_learning = walk->sample.end == WALK_MISSED && walk->sp > visit->missed_sp &&
		                   walk->copy.size == MAX_COPIED_PAGES * STACK_PAGE_SIZE;

		visit->missed_sp = walk->sp;
		visit->sp = walk->leaf.registers[REGISTER_SP];
		if (!is_early && !is_learning && walk->sample.runtime_end != WALK_MISSED)
			visit->state = state;
	} else if (has_moved(&walker)) {
		visit->wanted_sp = walk->leaf.registers[REGISTER_SP];
		visit->wanted_state = state;
		memory_fence();
		visit->wanted_ip = walk->leaf.registers[REGISTER_IP];
		__sync_fetch_and_add(&wait_control.wanted_stacks, 1);
	}
}

SEC("?iter.s/task")
int visit_thread(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;

	if (!task || task->flags & PF_EXITING || !has_waits(task))
		return 0;
	struct visit *visit =
		bpf_task_storage_get(&visits, task, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);
	if (!visit)
		return 0;

	__u64 switches = count_switches(task);
	enum thread_state state = state_of(task);
	bool is_first_try = switches != visit->switches || visit->epoch != wait_control.epoch;
	bool is_same_wait = state != THREAD_RUNNING && state == visit->state && !is_first_try;
	__u64 same_until_ns = visit->state == THREAD_RUNNING ? 0 : visit->time_ns;

	visit->wanted_ip = 0;
	if (is_same_wait) {
		visit->time_ns = wait_control.visit_ns;
		if (wait_control.reports_all)
			send_times(task, state, ~0ULL);
	} else if (send_times(task, state, same_until_ns)) {
		visit->state = THREAD_RUNNING;
		memory_fence();
		if (switches != visit->switches || !visit->since_ns)
			visit->since_ns = wait_control.visit_ns;
		visit->time_ns = wait_control.visit_ns;
		visit->switches = switches;
		visit->epoch = wait_control.epoch;
		if (is_first_try)
			visit->missed_sp = 0;
		if (state != THREAD_RUNNING)
			sample_wait(task, visit, state, is_first_try);
	}
	return 0;
}

SEC("?tp_btf/sched_switch")
int catch_short_wait(__u64 *arguments)
{
	struct task_struct *task = (void *)arguments[1];

	if (wait_control.wanted_stacks <= 0)
		return 0;
	struct visit *visit = bpf_task_storage_get(&visits, task, NULL, 0);
	struct walker walker = { .walk = array_at(&walks, 0) };
	if (!visit || !visit->wanted_ip || !walker.walk)
		return 0;

	struct user_state *user = &walker.walk->leaf;
	memory_fence();
	read_user_state(task, user);
	if (user->registers[REGISTER_IP] != visit->wanted_ip ||
	    user->registers[REGISTER_SP] != visit->wanted_sp)
		return 0;
	visit->wanted_ip = 0;
	__sync_fetch_and_add(&wait_control.wanted_stacks, -1);
	send_wait(&walker, task, visit->wanted_state);
	return 0;
}

SEC("?tp_btf/sched_process_exit")
int end_thread(__u64 *arguments)
{
	struct task_struct *task = (void *)arguments[0];

	if (!has_waits(task))
		return 0;
	struct visit *visit = bpf_task_storage_get(&visits, task, NULL, 0);
	send_times(task, THREAD_GONE, visit && visit->state != THREAD_RUNNING ? visit->time_ns : 0);
	return 0;
}
