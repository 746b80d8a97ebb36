/*
 * What the BPF programs and the agent share.
 *
 * The tables are flat arrays that the agent writes through mmap, with no lock. All but the set of
 * targets are caches: an entry carries its key, and one that is missing, overwritten or half
 * written is a miss, which sends the sample the slow way.
 */
#pragma once

#include <linux/types.h>

#include "common/arch/leaf.h"
#include "common/arch/limits.h"
#include "common/arch/probed_returns.h"

enum {
	MAX_KERNEL_FRAMES = 127,
	MAX_RUNTIME_FRAMES = 1024, /* entries included */
	TASK_NAME_SIZE = 16,
	KERNEL_SYMBOL_SIZE = 640,
	PID_LIMIT = 1 << 22,

	STACK_PAGE_SIZE = 4096,
	MAX_COPIED_PAGES = 64,
	OTHER_STACK_PAGES = 5, /* unless its runtime knows where it ends */
};

enum scope {
	SCOPE_PIDS,   /* the processes in the `targets` bitmap */
	SCOPE_CGROUP, /* the tasks below the cgroup `target_cgroup_id` */
	SCOPE_ALL,
};

/*
 * A glob as an automaton, so that a process is a target from the moment that it has the name. Bit n
 * of a state says that the glob's first n letters, not counting stars, have been matched.
 */
struct name_pattern {
	__u16 steps[256]; /* by byte, the letters that take it */
	__u16 stars;      /* the states that take any byte, and stay */
	__u16 end;        /* 0 if nothing matches */
};

static inline __u64 mix_hash(__u64 hash, __u64 value)
{
	hash = (hash ^ value) * 0x9e3779b97f4a7c15ULL;
	return hash ^ hash >> 32;
}

/* Address spaces: one of two slots for each PID, pointing at a run of sorted mappings. */

enum {
	SPACE_SLOTS = 4096,
	MAPPING_SLOTS = 16384,
	MAPPING_SEARCH_STEPS = 12,
	MAX_SPACE_MAPPINGS = 1 << MAPPING_SEARCH_STEPS,
};

/* What a runtime's step needs to know of one process. Each runtime has its own struct for it. */
struct runtime_layout {
	__u64 words[12];
};

struct kernel_space {
	__u64 image; /* as in raw_sample */
	__u32 pid;
	__u32 table; /* numbers this version of the run; 0 while there is none */
	__u32 first;
	__u32 count;
	__u32 runtime; /* an enum kernel_runtime */
	struct runtime_layout layout;
};

static inline __u32 space_slot(__u32 pid, int way)
{
	return (way == 0 ? pid : pid * 0x9e3779b1U >> 16) % SPACE_SLOTS;
}

/* Generated code that only the step of the process's runtime can walk. */
#define RUNTIME_CODE_MODULE (~0U)

struct kernel_mapping {
	__u64 start;
	__u64 end;
	__u64 offset;
	__u32 module; /* 0 for code that is walked by frame pointer */
	__u32 table;
};

/* The rule cache: a line for each 64 bytes of a module's file, in one of two places. */

enum {
	LINE_SHIFT = 6,
	LINE_CODE_SIZE = 1 << LINE_SHIFT,
	LINE_RULES = 24,
	LINE_SLOTS = 65536,
	RULE_SLOTS = 32768,

	RULE_ID_SLOW = 0,
	RULE_ID_FRAME_POINTER = 1,
	RULE_ID_PRESUMED = 2,
};

struct rule_line {
	__u64 key;
	__u64 starts; /* bit n: the next rule begins at byte n. Bit 0 is always set */
	__u64 calls;  /* bit n: a return address can come after byte n */
	__u16 rules[LINE_RULES];
};

static inline __u64 rule_line_key(__u32 module, __u64 offset)
{
	return (__u64)module << 32 | (__u32)(offset >> LINE_SHIFT);
}

/*
 * A vast mapping can have a line for each 256 KiB as well. Its `starts` has a bit for each page
 * that is presumed to keep frame pointers, and so needs no other lines.
 */
enum {
	VAST_MAPPING_SIZE = 8 << 20,
	PRESUMED_PAGE_SHIFT = 12,
	REGION_SIZE = LINE_CODE_SIZE << PRESUMED_PAGE_SHIFT
};

static inline __u64 region_line_key(__u32 module, __u64 offset)
{
	return rule_line_key(~module, offset >> PRESUMED_PAGE_SHIFT);
}

static inline __u64 region_page_bit(__u64 offset)
{
	return 1ULL << (offset >> PRESUMED_PAGE_SHIFT) % LINE_CODE_SIZE;
}

/* One instruction of a presumed page can have a line too. Its `starts` is 1 if it has no frame. */
static inline __u64 leaf_line_key(__u32 module, __u64 offset)
{
	return rule_line_key(module ^ 1U << 30, offset << LINE_SHIFT);
}

/* The first way keeps a module's lines next to each other; the second scatters them. */
static inline __u32 rule_line_slot(__u64 key, int way)
{
	if (way == 0)
		return ((__u32)(key >> 32) * 0x9e3779b1U + (__u32)key) % LINE_SLOTS;
	return (key * 0x9e3779b97f4a7c15ULL >> 40) % LINE_SLOTS;
}

enum kernel_rule_kind {
	KERNEL_RULE_SLOW, /* only the agent can apply it */
	KERNEL_RULE_CALL,
	KERNEL_RULE_SIGNAL,
	KERNEL_RULE_STACK_SWITCH,
	KERNEL_RULE_OTHER_STACK,
	KERNEL_RULE_ENTRY,
	KERNEL_RULE_FRAME_POINTER,
	KERNEL_RULE_PRESUMED, /* a frame pointer; if it fails, the agent has a better way */
};

/*
 * Where the caller's value of a register is: still in place, at an offset from a base, lost, or in
 * the register whose number is the offset. The last is for a return address, with a link register.
 */
enum saved_base {
	SAVED_IN_PLACE,
	SAVED_AT_CFA,
	SAVED_AT_SP,
	SAVED_AT_FP,
	SAVED_NOWHERE,
	SAVED_IN_REGISTER
};

/* Added to `cfa_register`, for a rule with `sp_is_a_bound` and for a CFA with LOAD_DISTANCE. */
enum { CFA_IS_A_BOUND = 0x80, CFA_LOADS_DISTANCE = 0x40 };

/*
 * The registers that a walk follows besides the stack pointer, in the roles of common/arch/arch.h.
 */
enum tracked_register { TRACKED_SPARE, TRACKED_FP, TRACKED_IP, TRACKED_COUNT };

struct kernel_rule {
	__s32 cfa_offset;
	__s16 saved_offset[TRACKED_COUNT];
	__u8 saved_base[TRACKED_COUNT];
	__u8 kind;
	__u8 cfa_register;
	__u8 cfa_load; /* if not 0, the CFA is the word stored there, plus this, less 1 */
};

/* Samples */

enum walk_end {
	WALK_AT_ENTRY,
	WALK_NO_USER_PART,
	WALK_TOO_DEEP,
	WALK_BAD_RULE,
	WALK_UNREADABLE,
	WALK_FOREIGN_ABI,
	WALK_UNMAPPED,        /* the last frame is in no known code, or after no call */
	WALK_AT_RUNTIME_CODE, /* the last frame is in a RUNTIME_CODE_MODULE */
	WALK_AT_OTHER_STACK,
	WALK_MISSED, /* a stack_copy follows the frames */
	WALK_MISSED_NO_ROOM,
	WALK_MISSED_NO_BUDGET,
};

/* Every kind of record that the kernel sends. All but the first belong to a source. */
enum raw_kind {
	RAW_CGROUP, /* no sample: a cgroup_path follows, for the number in `cgroups` */
	RAW_CPU,
	RAW_BLOCKED,
	RAW_RUNNABLE,
	RAW_WAKER,
	RAW_TIMES,     /* no frames; thread_times follow */
	RAW_CALL_SITE, /* the callee and the caller; a call_site follows */
	RAW_FAULT,     /* where a thread has got the signal of a fault, which it handles */
	RAW_DEATH,     /* where it has got a signal that ends its process */
	RAW_REMAINS,   /* no frames; an address and the bytes there follow */
	RAW_CRASH,     /* no frames; a crash_report follows */
	RAW_EVENT,     /* of --event, as is the next */
	RAW_TRACEPOINT,
	RAW_ALLOCATION,
	RAW_UNMAPPING, /* no frames; a heap_unmapping follows */
	RAW_KIND_COUNT,
};

#define FRAME_IS_EXACT (1ULL << 63)

/*
 * The kernel's own walk skips the caller of a function that has no frame. So a link register may
 * follow its frames, without this bit. It is that caller, unless it is in the leaf's own function.
 */
#define KERNEL_FRAME_IS_SURE (1ULL << 63)

/* For RAW_EVENT and RAW_TRACEPOINT. */
struct sampled_event {
	__u64 weight : 56;
	__u64 index : 8;
};

/*
 * Followed by the kernel's frames and then the user's, each leaf first. A runtime may add the low
 * half of each user frame's stack pointer, and its runtime_frames.
 */
struct raw_sample {
	__u64 time_ns;
	__u64 image;   /* changes with exec and with reuse of the PID */
	__u64 cgroups; /* stands for all that the task is in; 0 for the roots */
	__u32 pid;     /* in the agent's namespace */
	__u32 tid;
	union {
		struct {
			__u32 sleeps;
			__u32 age_ms;
		} life; /* of the thread */
		struct {
			__u32 tid;
			__u32 unseen_us; /* since a visit last found it waiting */
		} woken;                 /* for RAW_WAKER */
		struct sampled_event event;
		__u32 object; /* for RAW_ALLOCATION: its slot */
	};
	__u32 table; /* the mappings that the walk used */
	__u16 user_count;
	__u8 kernel_count;
	__u8 end;
	__u16 stack_pointer_words;
	__u16 runtime_count;
	__u8 runtime_end;   /* a walk_end. WALK_MISSED if the runtime is yet to start */
	__u8 runtime_facts; /* as the runtime likes */
	__u8 runtime;       /* that of the process, if the kernel knows it */
	__u8 kind : 5;
	__u8 is_uninterruptible : 1; /* these two are for waits */
	__u8 is_throttled : 1;
	__u8 is_off_own_stack : 1; /* where the walk ended, as on a fiber's */
	char process_name[TASK_NAME_SIZE];
	char thread_name[TASK_NAME_SIZE];
};

/*
 * A frame that a runtime keeps off the native stack, or an entry into the runtime from native code.
 * An entry comes after the frames that it runs, and its address is in the native frame that runs
 * them. A whole walk ends with an entry.
 */
struct runtime_frame {
	__u64 address;  /* of the function's code */
	__u32 tag;      /* tells it from other code that has had that address */
	__s32 position; /* in that code, or RUNTIME_ENTRY */
};

enum { RUNTIME_ENTRY = -0x7fffffff };

/*
 * In place of a position: the runtime's own code ends here, and the native stack goes on from the
 * frame record at this address. A native walk that comes to generated code takes the next one up.
 */
enum { RUNTIME_BRIDGE = RUNTIME_ENTRY + 1 };

/*
 * Likewise: frames are left out here. The address is that of the entry of the frames before it, or
 * 0 if no entry is left out.
 */
enum { RUNTIME_GAP = RUNTIME_ENTRY + 2 };

/* The programs that a tail call can reach: a runtime's has the runtime's number. */
enum { LAST_STAGE = 0, STAGE_COUNT = 16 };

/* See bpf/walk/spare_walks.h. */
enum { SPARE_WALKS_A_CPU = 3 };

/* The state at the last user frame. The other stack's pages follow, if any, and then this one's. */
struct stack_copy {
	__u64 registers[MAX_REGISTERS];
	__u64 known_registers;
	__u64 signature_bits;
	struct code_around code;
	struct probed_returns returns;
	__u64 address;
	__u64 other_address;
	__u64 other_size; /* 0 if there is none */
};

enum { MAX_CGROUP_NAMES = 16, CGROUP_NAME_SIZE = 256 };

/* Followed by the innermost names, leaf first, each in CGROUP_NAME_SIZE bytes. */
struct cgroup_path {
	__u32 name_count;
	__u32 is_of_controller; /* in version 1 */
};
