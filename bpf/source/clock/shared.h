/* What the clock's programs and the agent share. */
#pragma once

#include <linux/types.h>

/* The clock of an isolated CPU is parked while no target runs there. */
struct cpu_mark {
	__u32 is_parked;
	__u32 had_target; /* the agent clears it */
};

/* The samples that found no room in the buffer. */
struct loss_counter {
	__u64 samples;
	__u64 first_ns; /* the agent zeroes it when it takes the count */
	__u64 last_ns;
};
