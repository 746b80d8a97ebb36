#include "agent/source/clock/demand.h"

#include "agent/process/procfs.h"
#include "common/base/clock.h"

/* Below the time between blocks, since a quiet agent takes its samples only that often. */
#define WATCH_NS (600 * NS_PER_MS)
/* A virtual machine's stolen time counts as neither running nor waiting. */
#define FULL_SHARE 0.85

Demand demand_watch_take(DemandWatch *watch, pid_t tid, int64_t time_ns)
{
	DemandWatch last = *watch;
	bool is_watched = tid == last.tid;

	/* A thread that no sample has met again for so long is given up. */
	if (!tid || (last.tid && time_ns - last.since_ns < (is_watched ? 1 : 2) * WATCH_NS))
		return DEMAND_UNKNOWN;
	*watch = (DemandWatch){ tid, monotonic_ns(), procfs_runnable_ns(tid) };
	if (!is_watched || last.runnable_ns < 0 || watch->runnable_ns < last.runnable_ns)
		return DEMAND_UNKNOWN;
	double share = (double)(watch->runnable_ns - last.runnable_ns) /
	               (double)(watch->since_ns - last.since_ns);
	watch->tid = 0;
	return share >= FULL_SHARE ? DEMAND_FULL : DEMAND_PARTIAL;
}
