/* What is remembered of a thread from one visit to the next. */
#pragma once

#include "bpf/base/kernel.h"
#include "bpf/source/waits/shared.h"

struct visit {
	__u64 time_ns;
	__u64 switches;
	__u64 state;     /* an enum thread_state, while the agent has the stack of this very wait */
	__u64 wanted_ip; /* where a wait that was too short took place */
	__u64 wanted_sp;
	__u64 wanted_state;
	__u64 epoch;
	__u64 missed_sp; /* how far up a walk of this wait has come before it missed */
	__u64 since_ns;  /* when this wait was first seen; 0 once it has been woken */
	__u64 sp;
	__u64 woken_sp; /* that of the last wait that was seen and woken */
};

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct visit);
} visits SEC(".maps");
