/* What the programs that watch for crashes and the agent share. */
#pragma once

#include "bpf/base/shared.h"

enum { EXIT_SIGNAL_MASK = 0x7f, EXIT_STATUS_SHIFT = 8 };

struct crash_report {
	__u64 fault_ns; /* the time of the RAW_FAULT that led to it, or 0 */
	__u32 fault_signal;
	__u32 exit_code; /* as wait() gives it */
	__u8 is_out_of_memory;
	/* The fault's handler had returned, so only a runtime's habits can make this a crash. */
	__u8 is_after_handler;
	char sender[TASK_NAME_SIZE]; /* of the signal, if another process sent it */
};

/* The answer of identify_process(). */
struct process_identity {
	__u64 image;
	__u64 is_fork;
};
