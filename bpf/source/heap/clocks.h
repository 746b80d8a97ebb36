/* What the kernel counts of a thread, and its progress by those counts. */
#pragma once

#include "bpf/base/kernel.h"

enum { ONE = 256 }; /* of something that is counted, so that counts can fade */

/* From some start. */
struct clocks {
	__u64 time_ns;
	__u64 queued_ns; /* waiting for a CPU */
	__u64 off_cpu_ns;
	__u64 sleeps;
	__u64 preemptions;
	__u64 chores; /* page faults, reads and writes */
	__u64 is_off_cpu;
};

struct progress {
	__u64 time_ns; /* not queued */
	__s64 cpu_ns;
	__u64 sleeps;
	__u64 chores;
};

static __always_inline __u64 not_below_zero(__s64 value)
{
	return value & ~(value >> 63);
}

/* value × part / whole, for times of up to minutes. */
static __always_inline __u64 in_proportion(__u64 value, __u64 part, __u64 whole)
{
	return value * ((part << 16) / (whole | 1)) >> 16;
}

/* `off_cpu_ns` holds only while it runs: the scheduler then moves both of its terms alike. */
static __always_inline struct clocks read_clocks(struct task_struct *task, __u64 now_ns)
{
	struct clocks clocks = { .time_ns = now_ns,
		                 .off_cpu_ns = task->se.exec_start - task->se.sum_exec_runtime,
		                 .sleeps = task->nvcsw,
		                 .preemptions = task->nivcsw,
		                 .chores = task->min_flt };

	if (bpf_core_field_exists(task->sched_info.run_delay))
		clocks.queued_ns = task->sched_info.run_delay;
	if (bpf_core_field_exists(task->ioac.syscr))
		clocks.chores += task->ioac.syscr + task->ioac.syscw;
	/* Each CPU's clock for tasks lags by what interrupts and a hypervisor have taken. */
	if (bpf_core_field_exists(struct cfs_rq, rq))
		clocks.off_cpu_ns += task->se.cfs_rq->rq->clock - task->se.cfs_rq->rq->clock_task;
	return clocks;
}

/* How far the scheduler's clock is behind. This thread's last update must be recent. */
static __always_inline __u64 scheduler_lag_ns(__u64 now_ns)
{
	struct task_struct *self = bpf_get_current_task_btf();

	return now_ns - read_clocks(self, now_ns).off_cpu_ns - self->se.sum_exec_runtime;
}

static __always_inline struct clocks read_clocks_of_other(struct task_struct *task, __u64 now_ns,
                                                          __u64 lag_ns)
{
	struct clocks clocks = read_clocks(task, now_ns);

	clocks.is_off_cpu = !is_on_cpu(task);
	if (clocks.is_off_cpu)
		clocks.off_cpu_ns = now_ns - lag_ns - task->se.sum_exec_runtime;
	return clocks;
}

static __always_inline struct progress progress_between(const struct clocks *from,
                                                        const struct clocks *to)
{
	bool has_switched = from->is_off_cpu || to->sleeps != from->sleeps ||
	                    to->preemptions != from->preemptions;
	__u64 time_ns = to->time_ns - from->time_ns;
	__u64 off_ns =
		has_switched ? not_below_zero((__s64)(to->off_cpu_ns - from->off_cpu_ns)) : 0;

	return (struct progress){
		not_below_zero((__s64)(time_ns - (to->queued_ns - from->queued_ns))),
		off_ns < time_ns ? (__s64)(time_ns - off_ns) : 0, (to->sleeps - from->sleeps) * ONE,
		(to->chores - from->chores) * ONE
	};
}
