/* What the program that counts calls and the agent share. */
#pragma once

#include <linux/types.h>

enum {
	MAX_CALL_PROBE_NUMBER = (1 << 16) - 1,
	MAX_CALL_PROBE_AMOUNT = (1 << 8) - 1,
	MAX_CALL_PROBE_DISTANCE = (1 << 25) - 1,
	CALL_PROBE_WORD = 8,
	TRIAL_PROBE = 0, /* the number of those that the agent times in itself */
};

/* A probe's cookie. */
union call_probe {
	struct {
		__u64 number : 16; /* of the function in its process */
		__u64 generation : 8;
		__u64 condition : 5; /* a BranchCondition */
		__u64 is_at_caller : 1;
		/* The size of that call; else the words that the stack has grown since the entry.
		 */
		__u64 amount : 8;
		__s64 to_function : 26;
	};
	__u64 cookie;
};

struct call_site {
	__u64 return_address;
	__u64 thread; /* changes with exec, with its cgroups and with reuse of the TID */
	__u32 tid;
	__u32 probe;
};

struct call_count {
	__u64 calls;
	__u32 is_announced;
	__u32 generation; /* the latest that has counted here */
};
