/* The numbers of the .stk format (docs/trace-format.md). Released values never change meaning. */
#pragma once

enum {
	TRACE_VERSION = 1,

	/* A reader takes anything past these limits for damage. */
	TRACE_MAX_STORED_SIZE = 1 << 20,   /* of a block's payload */
	TRACE_MAX_INFLATED_SIZE = 4 << 20, /* likewise */
	TRACE_MAX_SEGMENT_INFLATED_SIZE = 64 << 20,
	TRACE_MAX_ROWS = 1 << 20, /* of a segment's modules or threads, or of one of its tables */
	TRACE_MAX_STACK_DEPTH = 8192,
	TRACE_MAX_LOAD_SEGMENTS = 1024,
	TRACE_MAX_MESSAGE_SIZE = 128 << 10, /* of a protobuf record */
	TRACE_MAX_METRICS = 64,             /* that a segment declares */
	TRACE_MAX_METRIC_TEXT_SIZE = 128,   /* of a metric's name or unit */
};

typedef enum {
	RECORD_SEGMENT = 1, /* protobuf, up to RECORD_LOSS */
	RECORD_MODULE = 2,
	RECORD_THREAD = 3,
	RECORD_LOSS = 4,
	RECORD_FUNCTIONS = 5, /* tables, up to RECORD_SAMPLES */
	RECORD_FRAMES = 6,
	RECORD_NODES = 7,
	RECORD_SAMPLES = 8,
	RECORD_NOTE = 9,         /* text */
	RECORD_COMMAND_END = 10, /* empty */
	RECORD_SOURCES = 11,     /* a table, which comes before the frames */
	RECORD_INVENTORY = 12,   /* protobuf */
	RECORD_RESIDENT = 13,    /* a table */
	RECORD_PART = 14,        /* protobuf, as are the next two. Only slices have them */
	RECORD_GAP = 15,
	RECORD_LEFT_OUT = 16,
} RecordKind;

/* The tags of each table's columns. */
enum {
	FUNCTIONS_MODULE,
	FUNCTIONS_START,
	FUNCTIONS_SIZE,
	FUNCTIONS_NAME,
	FUNCTIONS_FILE,
	FUNCTIONS_LINE,
	FUNCTIONS_COLUMN_COUNT,
};
enum { SOURCES_LINE, SOURCES_FUNCTION, SOURCES_FILE, SOURCES_COLUMN_COUNT };
enum { FRAMES_FUNCTION, FRAMES_KIND, FRAMES_POSITION, FRAMES_SOURCES, FRAMES_COLUMN_COUNT };
enum { RESIDENT_PID, RESIDENT_KIB, RESIDENT_NAME, RESIDENT_COLUMN_COUNT };
enum { NODES_PARENT, NODES_FRAME, NODES_COLUMN_COUNT };
enum {
	SAMPLES_STACK,
	SAMPLES_THREAD,
	SAMPLES_TIME,
	SAMPLES_KIND,
	SAMPLES_WEIGHT,
	SAMPLES_END,
	SAMPLES_FLAGS,
	SAMPLES_WOKEN,
	SAMPLES_OBJECTS,
	SAMPLES_INVENTORY,
	SAMPLES_AGE,
	SAMPLES_JOINED,
	SAMPLES_SKIPPED,
	SAMPLES_COLUMN_COUNT,
};

enum {
	SAMPLE_FLAG_UNWOUND_IN_AGENT = 1 << 0,
	SAMPLE_DEMAND_SHIFT = 1,
	SAMPLE_DEMAND_MASK = 3,
	SAMPLE_SLEEPS_SHIFT = 3,
	SAMPLE_SLEEPS_MASK = 7,
	SAMPLE_CAUSE_SHIFT = 6,
	SAMPLE_CAUSE_MASK = 3,
	SAMPLE_FLAG_AFTER_BREAK = 1 << 8,
	SAMPLE_FLAG_OWNER_SELECTED = 1 << 9,
};

/*
 * How often a thread has gone to sleep since its last sample of the clock or of a wait. A wait
 * of any kind counts as a sleep, in the first of its samples.
 */
typedef enum {
	SLEEPS_UNTOLD = 0,
	SLEEPS_NONE = 1, /* it is the same wait, or the same turn of work */
	SLEEPS_ONE = 2,
	SLEEPS_FEW = 3,
	SLEEPS_MANY = 4, /* at least MANY_SLEEPS */
} Sleeps;

enum { MANY_SLEEPS = 16 };

/* What the scheduler says of a wait, beyond its kind. */
typedef enum {
	CAUSE_UNTOLD = 0,
	CAUSE_THROTTLED = 1,       /* its cgroup has used up its CPU quota */
	CAUSE_UNINTERRUPTIBLE = 2, /* state D: a disk, or one of the kernel's locks */
} WaitCause;

/* How much a thread wanted a CPU in about the second before a sample. Few samples say. */
typedef enum {
	DEMAND_UNKNOWN = 0,
	DEMAND_PARTIAL = 1,
	DEMAND_FULL = 2, /* it hardly slept */
} Demand;

typedef enum {
	MODULE_FILE = 0, /* an ELF file */
	MODULE_VDSO = 1,
	MODULE_KERNEL = 2, /* the kernel or one of its modules */
	MODULE_JIT = 3,    /* executable memory with no file behind it */
	MODULE_INTERPRETED = 4,
	MODULE_UNKNOWN = 5, /* an address in no known mapping */
} ModuleKind;

/* Why the agent could not read a MODULE_FILE. */
typedef enum {
	MODULE_PROBLEM_NONE = 0, /* or an older agent did not say */
	MODULE_FORBIDDEN = 1,
	MODULE_GONE = 2,    /* deleted or replaced, and its process had ended */
	MODULE_NOT_ELF = 3, /* nor is the code in an ELF file inside it */
	MODULE_DAMAGED = 4,
	MODULE_PROBLEM_COUNT,
} ModuleProblem;

typedef enum {
	TRACE_FRAME_EXACT = 0,  /* native code, at the instruction that was interrupted */
	TRACE_FRAME_RETURN = 1, /* native code, at a return address: the call is just before */
	TRACE_FRAME_KERNEL = 2,
	TRACE_FRAME_JIT = 3,
	TRACE_FRAME_INTERPRETED = 4,
	TRACE_FRAME_ENTRY = 5,   /* native code, at a probe: nothing is inlined yet */
	TRACE_FRAME_INLINED = 6, /* as TRACE_FRAME_JIT, and compiled into its caller's code */
} TraceFrameKind;

/* A reader knows what a kind means only from the segment's metrics. */
typedef enum {
	SAMPLE_CPU = 0,          /* the weight counts sampling periods */
	SAMPLE_BLOCKED = 1,      /* the weight is nanoseconds asleep, up to the sample's time */
	SAMPLE_RUNNABLE = 2,     /* the weight is nanoseconds waiting for a CPU, likewise */
	SAMPLE_CALLS = 3,        /* the weight counts calls from the stack's caller to its leaf */
	SAMPLE_WAKER = 4,        /* its thread has ended the last wait of another */
	SAMPLE_TASK_WAIT = 5,    /* the weight is nanoseconds that tasks were parked, added up */
	SAMPLE_CRASH = 6,        /* the weight counts processes that have crashed */
	SAMPLE_MOMENT = 7,       /* the weight counts threads or tasks, at one moment */
	SAMPLE_ALLOCATED = 8,    /* the weight is bytes, and it counts objects too */
	SAMPLE_HELD = 9,         /* likewise, in an inventory, with its age */
	SAMPLE_FIRST_EVENT = 16, /* and up, one for each perf event; the weight adds its periods */
	SAMPLE_FIRST_SHADOW = 1 << 20, /* in a slice, added to the kind of a shadow */
} SampleKind;

/* What a metric is to a reader that does not know its name. */
typedef enum {
	ROLE_NONE = 0,    /* an amount that adds up over time */
	ROLE_SAMPLES = 1, /* how often the clock found the stack */
	ROLE_CPU = 2,     /* a thread's time on a CPU */
	ROLE_WAIT = 3,    /* a thread's time off the CPU */
	ROLE_CALLS = 4,   /* calls from the stack's caller to its leaf */
	ROLE_LEVEL = 5,   /* what is held at the end, which does not grow with the time recorded */
	ROLE_WAKER = 6,   /* no amount: the thread and the stack that ended another's wait */
	ROLE_EVENT = 7,   /* as ROLE_NONE, and the user has asked for it by name */
	TRACE_ROLE_COUNT,
} TraceRole;

/* How a sample's weight becomes a metric's value. */
typedef enum {
	WEIGHT_AMOUNT = 0,   /* as it is */
	WEIGHT_PERIODS = 1,  /* times the segment's period_ns */
	WEIGHT_DURATION = 2, /* as it is: nanoseconds that end at the sample's time */
	WEIGHT_OBJECTS = 3,  /* not the weight, but its objects */
	WEIGHT_HELD = 4, /* as it is, if its inventory is the last of its heap that is complete */
	WEIGHT_HELD_OBJECTS = 5, /* its objects, likewise */
	WEIGHT_RULE_COUNT,
} WeightRule;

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
	STACK_OVER_BUDGET = 12,      /* the agent's --budget was spent */
	STACK_OTHER_STACK = 13,   /* a runtime had switched stacks, and its state was not known */
	STACK_RUNTIME_LIMIT = 14, /* a runtime had taken the stack, and kept only its leaf's end */
	STACK_END_COUNT,
} StackEnd;

typedef enum {
	LOSS_BUFFER_FULL = 0,      /* the agent did not empty the kernel's buffer in time */
	LOSS_MAPPINGS_UNKNOWN = 1, /* mapping events were lost, so names could have been wrong */
	LOSS_BACKLOG_FULL = 2,     /* the receiver did not take blocks in time */
	LOSS_THROTTLED = 3,        /* the kernel held back the sampling interrupt */
	LOSS_OVERSIZED = 4,        /* the block did not fit in a segment */
	LOSS_FILE_LOST = 5,        /* the file was emptied, deleted or replaced under its writer */
	LOSS_CAUSE_COUNT,
} LossCause;

typedef enum {
	TRACE_GAP_DAMAGE = 0,
	TRACE_GAP_MISSING = 1,
	TRACE_GAP_CUT_SHORT = 2,
	TRACE_GAP_BETWEEN_RUNS = 3, /* these two only as a slice's records */
	TRACE_GAP_UNDECLARED = 4,
	TRACE_GAP_KIND_COUNT,
} TraceGapKind;
