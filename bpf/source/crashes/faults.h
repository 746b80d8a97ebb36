/* What each signal means, and what is remembered of those that a target has got. */
#pragma once

#include "bpf/base/kernel.h"
#include "bpf/source/crashes/shared.h"

#define SIGNAL_BIT(signal) (1ULL << (((signal)-1) & 63))

enum {
	SIGNAL_KILL = 9,
	SIGNAL_BAD_ADDRESS = 11,
	/* ILL, TRAP, ABRT, BUS, FPE and SEGV */
	FAULT_SIGNALS = SIGNAL_BIT(4) | SIGNAL_BIT(5) | SIGNAL_BIT(6) | SIGNAL_BIT(7) |
	                SIGNAL_BIT(8) | SIGNAL_BIT(11),
	/* HUP, INT, PIPE and TERM, by which a process is asked to end */
	POLITE_SIGNALS = SIGNAL_BIT(1) | SIGNAL_BIT(2) | SIGNAL_BIT(13) | SIGNAL_BIT(15),
	/* USR1 and USR2, by which some programs end their own helpers */
	PRIVATE_SIGNALS = SIGNAL_BIT(10) | SIGNAL_BIT(12),
	/* CHLD, CONT, the four that stop, URG and WINCH */
	HARMLESS_SIGNALS = (SIGNAL_BIT(24) - SIGNAL_BIT(17)) | SIGNAL_BIT(28),
};

/* A JVM gives itself two minutes for its report. */
#define LONGEST_HANDLER_NS 150000000000ULL

struct fault {
	__u64 time_ns; /* by the agent's clock; 0 if there has been none */
	__u64 sp;
	__u64 blocked;
	__u64 signal;
};

struct fate {
	struct fault last;   /* of any thread */
	struct fault blamed; /* that the fatal signal has come from */
	__u32 has_stack;
	__u32 own_killer; /* the thread that sent the signal, or that ran out of memory */
	__u32 sent_signal;
	__u32 is_sent_by_target;
	char sender[TASK_NAME_SIZE];
};

struct task_key {
	__u64 start_ns;
	__u32 id;
	__u32 exec_id;
};

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 4096);
	__type(key, struct task_key);
	__type(value, struct fault);
} thread_faults SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 4096);
	__type(key, struct task_key);
	__type(value, struct fate);
} fates SEC(".maps");

static __always_inline bool is_crash_signal(__u32 signal)
{
	return signal && !(SIGNAL_BIT(signal) & (POLITE_SIGNALS | HARMLESS_SIGNALS));
}

static __always_inline struct task_key key_of_task(const struct task_struct *task)
{
	return (struct task_key){ task->start_time, task->pid, task->self_exec_id };
}

/* NULL only if the map fails. */
static __always_inline struct fate *fate_of(const struct task_struct *task)
{
	static const struct fate none;
	struct task_key key = key_of_task(task->group_leader);
	struct fate *fate = bpf_map_lookup_elem(&fates, &key);

	if (fate)
		return fate;
	bpf_map_update_elem(&fates, &key, &none, BPF_NOEXIST);
	return bpf_map_lookup_elem(&fates, &key);
}

/*
 * The fault whose handler the thread is in, or NULL. Nothing reports a handler's return. But one
 * runs on the stack for signals, or else below the fault and with other signals blocked.
 */
static __always_inline const struct fault *fault_in_hand(const struct task_struct *task, __u64 sp,
                                                         __u64 now_ns)
{
	struct task_key key = key_of_task(task);
	const struct fault *fault = bpf_map_lookup_elem(&thread_faults, &key);

	if (!fault || now_ns - fault->time_ns > LONGEST_HANDLER_NS)
		return NULL;
	bool is_on_signal_stack = sp - task->sas_ss_sp < task->sas_ss_size;

	return is_on_signal_stack || (sp < fault->sp && task->blocked.sig[0] != fault->blocked)
	               ? fault
	               : NULL;
}
