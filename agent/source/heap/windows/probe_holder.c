#include "agent/source/heap/windows/probe_holder.h"

#include <errno.h>

#include "agent/probe/probe_group.h"
#include "agent/process/procfs.h"
#include "bpf/skeleton.h"
#include "common/base/clock.h"

struct Closing {
	ProbeHolder *holder;
	ProbeGroup *group;
};

bool probe_holder_is_in_bulk(const ProbeHolder *holder)
{
	return probes_come_in_bulk() && holder->thread == holder->pid;
}

void closing_finish(Closing *closing)
{
	int64_t before_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);

	probe_group_free(closing->group);
	__atomic_fetch_add(&closing->holder->closing_ns,
	                   clock_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns, __ATOMIC_RELAXED);
	g_atomic_int_dec_and_test(&closing->holder->closing);
	g_free(closing);
}

void probe_holder_release(ProbeHolder *holder, const ProbeCommons *commons)
{
	while (holder->groups && holder->groups->len) {
		Closing closing = { holder, g_ptr_array_steal_index(holder->groups, 0) };

		g_atomic_int_inc(&holder->closing);
		g_queue_push_tail(commons->closings, g_memdup2(&closing, sizeof closing));
	}
	g_clear_pointer(&holder->groups, g_ptr_array_unref);
}

int probe_holder_set(ProbeHolder *holder, const ProbeCommons *commons, struct heap_watch *shared)
{
	holder->thread = procfs_live_thread(holder->pid);
	holder->is_stale = false;
	PlanTarget target = { bpf_program__fd(commons->bpf->progs.watch_heap),
		              bpf_program__fd(commons->bpf->progs.watch_heap_singly),
		              probe_holder_is_in_bulk(holder),
		              holder->pid,
		              holder->index,
		              (shared->generation + 1) % HEAP_GENERATIONS };
	ProbePlan *plan = probe_plan_ref(holder->plan);

	g_mutex_unlock(commons->lock);
	GPtrArray *groups = probe_plan_set(plan, &target);
	int cause = groups ? 0 : errno;

	shared->generation = target.generation;
	probe_plan_unref(plan);
	g_mutex_lock(commons->lock);
	probe_holder_release(holder, commons);
	holder->groups = groups;
	return cause;
}
