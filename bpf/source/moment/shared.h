/* What the programs for a moment and the agent share. */
#pragma once

#include <linux/types.h>

/* The agent clears it before each pass over the threads. */
struct moment_pass {
	__u32 visited; /* of the wanted threads */
	__u32 skipped; /* for want of room in the buffer */
};
