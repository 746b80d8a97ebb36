/*
 * What a probe's trap takes, outside the program. It changes by the moment, so it is learnt on the
 * spot, from an allocator's entry to its return, where next to nothing else happens.
 */
#pragma once

#include "bpf/source/heap/clocks.h"

enum {
	FIRST_TRAP_NS = 500,
	FIRST_STEP_NS = 2000,
	LONGEST_PLAIN_PROBE_NS = 3000,
	DISTURBANCE_HISTORY_NS = 50000000,
};

struct trap_timer {
	__u32 sixteenths[2]; /* of a nanosecond: emulated, and stepped */
	__u64 was_stepped;   /* the last probe */
	__u64 undisturbed_ns;
};

/* Where a new thread begins. */
__u32 usual_trap_sixteenths[2] = { FIRST_TRAP_NS * 16, FIRST_STEP_NS * 16 };

__u64 disturbed_ns, undisturbed_ns = DISTURBANCE_HISTORY_NS / 16;

/*
 * A running mean, which a slow way through the allocator moves little. After a step, the time to
 * anywhere is a bound that is often near.
 */
static __always_inline __u64 learn_trap(struct trap_timer *timer, __u64 gap_ns, bool is_return)
{
	__u32 *time = &timer->sixteenths[at_most(timer->was_stepped, 1)];
	__u64 known = *time, now = gap_ns * 16, most = known + known / (is_return ? 8 : 32);

	/* Two probes at one instruction share a trap. */
	if (now < known / 4 && !timer->was_stepped)
		return gap_ns;
	if (is_return || timer->was_stepped)
		*time = known + (now < most ? now : most) / 8 - known / 8;
	return (known + in_proportion(known, disturbed_ns, undisturbed_ns)) / 16;
}

/* What interrupts and a hypervisor add to the program's own time, they add to a trap's too. */
static __always_inline void learn_disturbance(struct trap_timer *timer, __u64 own_ns)
{
	if (own_ns > LONGEST_PLAIN_PROBE_NS)
		__sync_fetch_and_add(&disturbed_ns, own_ns);
	else
		timer->undisturbed_ns += own_ns;
	if (timer->undisturbed_ns < DISTURBANCE_HISTORY_NS / 256)
		return;
	undisturbed_ns += timer->undisturbed_ns - undisturbed_ns / 256;
	disturbed_ns -= disturbed_ns / 256;
	timer->undisturbed_ns = 0;
}
