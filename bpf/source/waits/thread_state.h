/* Why the scheduler does not run a thread. */
#pragma once

#include "bpf/base/kernel.h"
#include "bpf/source/waits/shared.h"

/* Since Linux 6.18 each task is held back as it leaves the kernel; before, its whole queue was. */
static __always_inline bool is_throttled(struct task_struct *task)
{
	if (bpf_core_field_exists(task->throttled))
		return BPF_CORE_READ_BITFIELD_PROBED(task, throttled);
	if (!bpf_core_field_exists(struct cfs_rq, throttle_count))
		return false;
	return BPF_CORE_READ(task, se.cfs_rq, throttle_count) > 0;
}

static __always_inline enum thread_state state_of(struct task_struct *task)
{
	if (is_on_cpu(task))
		return THREAD_RUNNING;
	if (task->__state & ~TASK_WAKING)
		return THREAD_BLOCKED;
	return is_throttled(task) ? THREAD_THROTTLED : THREAD_RUNNABLE;
}

static __always_inline bool is_uninterruptible(struct task_struct *task)
{
	return (task->__state & (TASK_UNINTERRUPTIBLE | TASK_NOLOAD)) == TASK_UNINTERRUPTIBLE;
}
