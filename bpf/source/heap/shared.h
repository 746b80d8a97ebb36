/* What the program at an allocator's probes and the agent share. Times are by the agent's clock. */
#pragma once

#include <linux/types.h>

#include "bpf/source/heap/calls.h"

enum {
	MAX_WATCHES = 2048,
	HEAP_OBJECT_SLOTS = 16384,
	RECENT_OBJECTS = 256,
	HEAP_ARGUMENTS = 4,
	HEAP_REGISTER_BITS = 6,
	HEAP_ZERO_REGISTER = (1 << HEAP_REGISTER_BITS) - 1,
	HEAP_GENERATIONS = 8,
	MAX_HEAP_INTERVAL = 1 << 30,
	WEIGHT_UNIT = 4096,
	RECENT_COST_NS = 1000000,
};

/* A process has a watch of each kind, since one can be rare while the other is not. */
enum watch_kind { WATCH_MALLOC, WATCH_MMAP, WATCH_KINDS };

#define ENDLESS_SPAN_NS (1ULL << 62)

/* A probe's cookie. */
union heap_probe {
	__u64 cookie;
	struct {
		__u64 watch : 11; /* its remainder by WATCH_KINDS is the kind */
		__u64 generation : 3;
		__u64 call : 4;
		__u64 is_stepped : 1;
		__u64 condition : 5;
		__u64 registers : 24; /* of the arguments, the first lowest; or of the result */
		__u64 sp_height : 16;
	};
};

/*
 * The allocations of a window are those that each thread makes in its first `span_ns`, not counting
 * what the probes take from it. Frees count for as long as the probes are there.
 */
struct heap_watch {
	/* The agent writes these, and `opens_ns` last. */
	__u64 opens_ns; /* 0 until all probes are set */
	__u64 span_ns;
	__u64 allowance_ns;  /* for `cost_ns` if it is endless; else for each thread's span */
	__u64 interval;      /* an allocation's chance is its size over this */
	__u64 doubles_at;    /* from this count of samples on, a burst raises that by itself */
	__u64 least_stretch; /* of a thread that had to wait for all probes; in WEIGHT_UNITs */
	__u32 heap;          /* no other process or program has had this number */
	__u32 window;
	__u64 generation; /* probes of any other are on their way in or out */

	__u64 cost_ns;          /* of all probes so far */
	__u64 late_cost_ns;     /* the part of that outside a thread's span */
	__u64 span_to_go_ns;    /* of the slowest thread, by the last visit */
	__u64 scheduler_lag_ns; /* by the first visit */
	__u64 cut_ns;           /* when an endless one was cut short, or 0 */
	__u64 seen_at_cut_ns; /* of the last thread that was cut short, or 0; if it is endless, for
	                         each RECENT_COST_NS */
	__u64 sampled;
	__u16 recent[RECENT_OBJECTS]; /* their slots, by that count */
};

enum heap_object_state { SLOT_EMPTY, SLOT_LIVE, SLOT_FREED };

/* The program takes an empty slot, and says when it is freed. Only the agent empties one. */
struct heap_object {
	__u64 address;
	__u64 size;
	__u64 interval;
	__u64 print;    /* of its contents while its window was open, or 0. The agent writes it */
	__u64 freed_ns; /* when a later window than its own saw that; else 0 */
	__u32 state;
	__u32 heap;
	__u32 window;
	__u32 weight; /* its thread's, in WEIGHT_UNITs */
	__u32 tid;
	__u8 watch_kind;
	__u8 is_replacement; /* an object older than the window has just left its address */
	__u8 unused[2];
};

struct heap_key {
	__u64 address;
	__u64 heap;
};

struct heap_unmapping {
	__u64 address;
	__u64 size;
	__u64 heap;
};
