/* What the programs for waits and the agent share. */
#pragma once

#include <linux/types.h>

enum thread_state {
	THREAD_RUNNING,
	THREAD_BLOCKED,
	THREAD_RUNNABLE,
	THREAD_THROTTLED,
	THREAD_GONE
};

/* A shorter wait gets no waker if an interrupt ends it. */
enum { LONG_WAIT_NS = 50000000 };

/* The sums are over the thread's life. */
struct thread_times {
	__u64 start_ns;
	__u64 cpu_ns;
	__u64 runnable_ns;
	__u64 sleeps;
	/* How long the wait whose stack came last is known to have lasted. */
	__u64 same_wait_until_ns;
	__u64 state;
};

/* The agent sets it before each visit. */
struct wait_control {
	__u64 visit_ns;
	__s32 wanted_stacks;
	__u32 reports_all; /* also the threads that have not moved */
	__u64 epoch;       /* when it changes, the stacks of all waits are taken again */
};
