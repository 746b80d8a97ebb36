/* The numbers of the .stk format (docs/trace-format.md). Released values never change meaning. */
#pragma once

enum {
	TRACE_VERSION = 1,
	TRACE_MAX_USER_FRAMES = 1024,
};

typedef enum {
	MODULE_FILE = 0, /* an ELF file */
	MODULE_VDSO = 1,
	MODULE_KERNEL = 2, /* the kernel or one of its modules */
	MODULE_JIT = 3,    /* executable memory with no file behind it */
	MODULE_INTERPRETED = 4,
	MODULE_UNKNOWN = 5, /* an address in no known mapping */
} ModuleKind;

typedef enum {
	TRACE_FRAME_EXACT = 0,  /* native code, at the instruction that was interrupted */
	TRACE_FRAME_RETURN = 1, /* native code, at a return address: the call is just before */
	TRACE_FRAME_KERNEL = 2,
	TRACE_FRAME_JIT = 3,
	TRACE_FRAME_INTERPRETED = 4,
} TraceFrameKind;

typedef enum {
	SAMPLE_CPU = 0,      /* the weight counts sampling periods */
	SAMPLE_BLOCKED = 1,  /* the weight is nanoseconds asleep, up to the sample's time */
	SAMPLE_RUNNABLE = 2, /* the weight is nanoseconds waiting for a CPU, likewise */
	SAMPLE_CALLS = 3,    /* the weight counts calls from the stack's caller to its leaf */
} SampleKind;

/* Why the walk of a user stack ended. From STACK_TOO_DEEP on, the stack is truncated. */
typedef enum {
	STACK_WHOLE = 0,
	STACK_NO_USER_PART = 1, /* a kernel thread, or the middle of exec or exit */
	STACK_TOO_DEEP = 2,
	STACK_NO_UNWIND_INFO = 3,  /* and frame pointers led nowhere */
	STACK_BAD_UNWIND_INFO = 4, /* it needs a register that is lost, or gives nonsense */
	STACK_UNREADABLE = 5,      /* the stack's memory was not resident */
	STACK_COPY_TOO_SHORT = 6,  /* the rule cache was cold and the stack larger than the copy */
	STACK_UNMAPPED_ADDRESS = 7,
	STACK_MODULE_UNREADABLE = 8, /* the file was gone, not permitted or malformed */
	STACK_CODE_REPLACED = 9,     /* the mapping had changed a moment before */
	STACK_AGENT_BEHIND = 10,     /* no room for a stack copy */
	STACK_FOREIGN_ABI = 11,      /* a 32-bit process */
	STACK_END_COUNT,
} StackEnd;

typedef enum {
	LOSS_BUFFER_FULL = 0,      /* the agent did not empty the kernel's buffer in time */
	LOSS_MAPPINGS_UNKNOWN = 1, /* mapping events were lost, so names could have been wrong */
	LOSS_BACKLOG_FULL = 2,     /* the receiver did not take blocks in time */
	LOSS_THROTTLED = 3,        /* the kernel held back the sampling interrupt */
	LOSS_OVERSIZED = 4,        /* the block did not fit in a segment */
	LOSS_CAUSE_COUNT,
} LossCause;
