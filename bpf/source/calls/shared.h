/* What the program that counts calls and the agent share. */
#pragma once

#include <linux/types.h>

struct call_site {
	__u64 return_address;
	__u64 thread; /* changes with exec, with its cgroups and with reuse of the TID */
	__u32 tid;
	__u32 probe;
};

struct call_count {
	__u64 calls;
	__u64 is_announced;
};
