/* What the BPF programs and the agent both know about Erlang's emulator. Offsets are in bytes. */
#pragma once

#include <stdbool.h>

#include "bpf/base/shared.h"

enum beam_scheduler_kind { BEAM_NORMAL, BEAM_DIRTY_CPU, BEAM_DIRTY_IO, BEAM_SCHEDULER_KINDS };

/* How a scheduler's data begins. */
struct beam_scheduler {
	/* On its thread's stack, just above the frames of the C code that it calls. */
	__u64 registers;
	__u64 timers[3];
	__u64 thread;
	__u64 others[16];
	__u64 process; /* 0 between two */
	__u32 kind;
	__u64 number; /* from 1, or 0 for a dirty one */
	__u64 dirty_number;
};

static inline bool beam_scheduler_is(const struct beam_scheduler *scheduler, __u32 kind,
                                     __u64 number)
{
	return scheduler->kind == kind && scheduler->number + scheduler->dirty_number == number;
}

/*
 * There are three lists of the modules' ranges. Each is the active one in turn, as code is loaded.
 */
enum { BEAM_RANGE_LISTS = 3, BEAM_MAX_SEARCH_STEPS = 20 };

struct beam_range_list {
	__u64 ranges;
	__u64 count;
	__u64 capacity;
	__u64 last_found;
};

/* It mostly changes when a module is loaded. */
static inline __u64 beam_code_stamp(const struct beam_range_list lists[BEAM_RANGE_LISTS])
{
	__u64 stamp = 0;

	for (int i = 0; i < BEAM_RANGE_LISTS; i++)
		stamp = mix_hash(stamp + lists[i].count, lists[i].ranges);
	return stamp;
}

/* Of a module, which begins with its header; or of a function, in that header's table. */
struct beam_range {
	__u64 start;
	__u64 end;
};

struct beam_mfa {
	__u64 module;
	__u64 function;
	__u64 arity;
};

/* What a function's code begins with. */
struct beam_function_head {
	__u64 others[2];
	struct beam_mfa mfa;
};

enum {
	BEAM_ATOM_TAG = 0x0b,
	BEAM_ATOM_SHIFT = 6,
	BEAM_ATOM_BITS = 28,
	BEAM_ARITY_BITS = 8,
	BEAM_START_BITS = 47,
	BEAM_OFFSET_BITS = 20,
	BEAM_MAX_OFFSET = (1 << BEAM_OFFSET_BITS) - 1, /* stands for any from there on */

	BEAM_STATE_EXITING = 1 << 11,
	BEAM_STATE_COLLECTING = 1 << 17,
	BEAM_REGISTERED_PROCESS = 16,
	BEAM_REGISTERED_NAME = 32,
};

static inline bool beam_is_atom(__u64 term)
{
	return (term & ~(((1ULL << BEAM_ATOM_BITS) - 1) << BEAM_ATOM_SHIFT)) == BEAM_ATOM_TAG;
}

/* The two atoms' numbers and the arity in one word, or 0. Atoms are never freed. */
static inline __u64 beam_pack_mfa(const struct beam_mfa *mfa)
{
	if (!beam_is_atom(mfa->module) || !beam_is_atom(mfa->function) ||
	    mfa->arity >> BEAM_ARITY_BITS)
		return 0;
	return (mfa->module >> BEAM_ATOM_SHIFT << BEAM_ATOM_BITS | mfa->function >> BEAM_ATOM_SHIFT)
	               << BEAM_ARITY_BITS |
	       mfa->arity;
}

/* Places in the code that all modules share, from its start. */
struct beam_shared_places {
	__u32 loop_start; /* of the scheduler's loop */
	__u32 loop_saved; /* from here on in it, a process says where it will resume */
	__u32 loop_end;
	__u32 bif_return; /* from a built-in function that stands in for an Erlang one */
	__u32 nif_return;
};

struct beam_process_fields {
	__u16 stack_top;
	__u16 heap; /* its start and its end, where the stack begins */
	__u16 registration;
	__u16 current; /* points to a beam_mfa */
	__u16 resume;
	__u16 state;
};

struct beam_layout {
	__u64 schedulers[BEAM_SCHEDULER_KINDS]; /* arrays */
	__u64 range_lists;
	__u64 stack_base; /* the return address at the base of every stack */
	__u64 shared_code;
	__u32 shared_size;
	__u32 scheduler_size;
	struct beam_shared_places places;
	struct beam_process_fields process;
	__u16 module_functions; /* where a module's header has its table */
	/* Shared code in which a process says where it will resume, while it gets a message. */
	__u16 receive_start;
	__u16 receive_size;
};

/* How a deep stack is shortened. See stack.h. */
enum {
	BEAM_EXACT_FRAMES = 256,
	BEAM_FRAMES_BEFORE_GAP = 500,
	BEAM_BYTES_BEFORE_GAP = 768 << 10,
	BEAM_BYTES_AFTER_GAP = 4 << 10,
};

/*
 * A sample's runtime frames are a beam_head, if a process was running, and then beam_frames, leaf
 * first.
 */

enum { BEAM_MAPPED_SLOTS = 64 };

struct beam_head {
	__u64 pid;
	__u64 name;  /* an atom, or 0 */
	__u64 slots; /* bit n: word n from the top of the stack gave a frame */
	union {
		__u64 guessed_top; /* if not 0, the frames hold only if the stack ends there */
		__u64 top_places;  /* the same, if C has saved its end in one of these */
	};
	__u64 code_stamp;
	__u64 frames_in_hand; /* how many come before a link and those from the stack */
};

/* A place is two words of the thread's stack, by their depth below generated code's. */
enum { BEAM_TOP_IN_REGISTER = 1, BEAM_TOP_PLACE_SIZE = 16, BEAM_TOP_PLACES_SIZE = 63 * 16 };

static inline __u64 beam_top_place(__u64 depth)
{
	return depth - 1 < BEAM_TOP_PLACES_SIZE ? 2ULL << (depth - 1) / BEAM_TOP_PLACE_SIZE : 0;
}

enum { BEAM_HEAD_FRAMES = sizeof(struct beam_head) / sizeof(struct runtime_frame) };

struct beam_frame {
	__u64 mfa;   /* packed; or 0, where frames are left out */
	__u64 place; /* its function's address, and the offset in that; or 0 for one in C */
};

static inline __u64 beam_pack_place(__u64 start, __u64 offset)
{
	return start / sizeof(__u64) << BEAM_OFFSET_BITS |
	       (offset < BEAM_MAX_OFFSET ? offset : BEAM_MAX_OFFSET);
}

/* Only its low BEAM_START_BITS. All of an emulator's code has the same ones above those. */
static inline __u64 beam_place_start(__u64 place)
{
	return (place >> BEAM_OFFSET_BITS) * sizeof(__u64);
}

enum beam_facts {
	BEAM_IN_LOOP = 1 << 0, /* the scheduler's loop has called the native frames */
	BEAM_ON_DIRTY = 1 << 1,
	BEAM_COLLECTING = 1 << 2,
	BEAM_CALLS_NIF = 1 << 3, /* and that is the first frame */
	BEAM_BETWEEN_PROCESSES = 1 << 4,
	BEAM_HAS_LINK = 1 << 5, /* one frame is from the link register */
	BEAM_HAS_TOP_PLACES = 1 << 6,
};
