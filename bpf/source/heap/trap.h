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

/* After a branch on the way to a return, no call comes before the next trap, which is cheaper. */
enum trap_kind { TRAP_EMULATED, TRAP_STEPPED, TRAP_ON_THE_WAY, TRAP_KINDS };

struct trap_timer {
	__u32 sixteenths[TRAP_KINDS]; /* of a nanosecond */
	__u32 last_kind;
	__u64 undisturbed_ns;
};

/* Where a new thread begins. */
__u32 usual_trap_sixteenths[TRAP_KINDS] = { FIRST_TRAP_NS * 16, FIRST_STEP_NS * 16,
	                                    FIRST_TRAP_NS * 16 };

__u64 disturbed_ns, undisturbed_ns = DISTURBANCE_HISTORY_NS / 16;

/*
 * A running mean, which a slow way through the allocator moves little. After a step, the time to
 * anywhere is a bound that is often near.
 */
static __always_inline __u64 learn_trap(struct trap_timer *timer, __u64 gap_ns, bool is_inside)
{
	__u32 *time = &timer->sixteenths[at_most(timer->last_kind, TRAP_KINDS - 1)];
	bool was_stepped = timer->last_kind == TRAP_STEPPED;
	__u64 known = *time, now = gap_ns * 16, most = known + known / (is_inside ? 8 : 32);

	/* Two probes at one instruction share a trap. */
	if (now < known / 4 && !was_stepped)
		return gap_ns;
	if (is_inside || was_stepped)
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
