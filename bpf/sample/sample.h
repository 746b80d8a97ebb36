/* Begins a sample of a task. The step of its runtime comes next, and then send_sample(). */
#pragma once

#include "bpf/sample/cgroups.h"
#include "bpf/sample/output.h"
#include "bpf/sample/targets.h"
#include "bpf/walk/runtime_frames.h"
#include "bpf/walk/stages.h"
#include "bpf/walk/unwind.h"

enum { KERNEL_STACK_SIZE = MAX_KERNEL_FRAMES * sizeof(__u64) };

const volatile __u64 longest_walk_ns;

/* All but its cgroups. */
static __always_inline void identify_task(struct raw_sample *sample, struct task_struct *task,
                                          enum raw_kind kind)
{
	sample->time_ns = agent_time_ns();
	sample->image = task->group_leader->start_time + task->self_exec_id;
	sample->pid = process_id(task);
	sample->tid = thread_id(task);
	sample->kind = kind;
	sample->life.sleeps = task->nvcsw;
	sample->life.age_ms = at_most(
		(sample->time_ns - agent_clock_offset_ns - task->start_time) / 1000000, 0x7fffffff);
	__builtin_memcpy(sample->process_name, task->group_leader->comm, TASK_NAME_SIZE);
	__builtin_memcpy(sample->thread_name, task->comm, TASK_NAME_SIZE);
}

/* `memo` may be NULL. */
static __always_inline void describe_task(struct raw_sample *sample, struct task_struct *task,
                                          enum raw_kind kind, struct cgroup_memo *memo)
{
	__u64 set = cgroup_set_of(task);

	identify_task(sample, task, kind);
	sample->cgroups = memo ? recall_cgroups(memo, sample, set) : number_cgroups(set);
}

/* Those that a perf event has interrupted. Gives their size. See KERNEL_FRAME_IS_SURE. */
static __always_inline long take_kernel_frames(struct bpf_perf_event_data *context, __u64 *frames)
{
	if (!interrupted_kernel(context))
		return 0;
	long size = bpf_get_stack(context, frames, KERNEL_STACK_SIZE, 0);
	__u64 link = kernel_link(context), count = (__u64)size / sizeof *frames;

	if (!link)
		return size;
	barrier_var(count);
	if (!count || count >= MAX_KERNEL_FRAMES || link == frames[1])
		return size;
	frames[count] = link & ~KERNEL_FRAME_IS_SURE;
	return size + (long)sizeof *frames;
}

/* The walk's frames begin with `kernel_size` bytes of the kernel's. */
static __always_inline void begin_sample(struct walker *walker, struct task_struct *task,
                                         enum raw_kind kind, long kernel_size)
{
	struct raw_sample *sample = &walker->walk->sample;

	describe_task(sample, task, kind, &walker->walk->cgroups);
	sample->kernel_count = kernel_size > 0 ? (__u64)kernel_size / sizeof(__u64) : 0;
	/* A sleeper is walked in the agent's own time. A waker holds the scheduler's locks. */
	__u64 allowed_ns = kind == RAW_WAKER ? longest_walk_ns / 16 : longest_walk_ns;

	limit_depth(walker->walk,
	            walker->sleeper ? ~0ULL : sample->time_ns - agent_clock_offset_ns + allowed_ns);
	unwind_user_stack(walker, task);
	prepare_runtime_step(walker->walk);
	/* After a miss, a step follows frame pointers as far as the copy goes. */
	if (sample->end == WALK_MISSED)
		plan_pages(walker->walk);
}
