/* What Go's step and the agent share. */
#pragma once

#include <stdbool.h>

#include "bpf/base/shared.h"

enum {
	GO_MAX_LABELS = 32,
	GO_MAX_TEXT_SIZE = 256,    /* of a key or a value. A longer one is cut */
	GO_MAX_LABELS_SIZE = 2048, /* of all of them, as cut */
};

/* From the start of Go's code. */
struct go_code {
	__u32 start;
	__u32 size;
};

struct go_layout {
	/*
	 * From the thread pointer to the running goroutine; or, in a library, where that is kept.
	 */
	__s64 goroutine;
	__u64 goroutine_slot;
	__u16 goroutine_thread;
	__u16 goroutine_labels; /* 0 if the program sets none */
	__u16 goroutine_saved_fp;
	__u16 thread_goroutine; /* the program's own, also while the runtime works for it */

	__u64 text;
	struct go_code goexit;
	struct go_code schedule;
	struct go_code callback;
	/* The parts of the three functions that switch which run on the thread's own stack. */
	struct go_code growth;
	struct go_code system_call;
	struct go_code c_call;
	__u32 mark; /* a goroutine's saved address during the last two. Its frame is like theirs */

	__u8 callback_size;
	__u8 goroutine_register; /* if not NO_REGISTER, the running one is only there */
	bool has_label_map;      /* else they are in a slice */
};

static inline bool go_code_has(const struct go_layout *layout, const struct go_code *code,
                               __u64 address)
{
	return address - layout->text - code->start < code->size;
}

/* A goroutine's stack, and where it goes on after the next switch. */
struct go_goroutine {
	__u64 bottom;
	__u64 top;
	__u64 sp; /* 0 if nowhere */
	__u64 ip;
	__u64 fp;
	__u64 link;
};

enum { GO_GOROUTINE_FRAMES = sizeof(struct go_goroutine) / sizeof(struct runtime_frame) };

static inline bool go_stack_has(const struct go_goroutine *goroutine, __u64 address)
{
	return address - goroutine->bottom < goroutine->top - goroutine->bottom;
}

static inline bool go_is_at_mark(const struct go_layout *layout,
                                 const struct go_goroutine *goroutine)
{
	return goroutine->ip == layout->text + layout->mark;
}

/*
 * Takes a stack's frames in turn, from the leaf, with the low halves of their own and their
 * callers' stack pointers. True if the goroutine's saved frame must replace all that comes after
 * this one.
 */
static inline bool go_pass_frame(const struct go_layout *layout, struct go_goroutine *goroutine,
                                 __u64 address, __u32 sp, __u32 callers_sp)
{
	__u64 whole_sp = goroutine->bottom + (__u32)(sp - goroutine->bottom);

	/* A call from C has hidden what was saved, and its frame is right below where that led. */
	if (go_code_has(layout, &layout->callback, address) && go_stack_has(goroutine, whole_sp)) {
		goroutine->sp = whole_sp + layout->callback_size;
		goroutine->ip = layout->text + layout->mark;
	}
	/* Then the goroutine is the one that the scheduler has picked. */
	if (go_code_has(layout, &layout->schedule, address))
		goroutine->sp = 0;
	if (go_code_has(layout, &layout->growth, address))
		return go_stack_has(goroutine, goroutine->sp);
	if (!go_code_has(layout, &layout->system_call, address) &&
	    !go_code_has(layout, &layout->c_call, address))
		return false;
	/* A frame pointer has led to the same place. */
	if (callers_sp == (__u32)(goroutine->sp + 2 * sizeof(__u64)))
		goroutine->sp = 0;
	return go_stack_has(goroutine, goroutine->sp) && go_is_at_mark(layout, goroutine);
}

/*
 * In place of runtime frames, a sample has keys and values in turn. Each is
 * one of these, and then its bytes, up to a whole number of frames.
 */
struct go_text {
	__u64 address; /* 0 if its bytes follow. They do not if its page was not in memory */
	__u64 size;    /* before it was cut */
};

static inline __u64 go_text_kept_size(const struct go_text *text)
{
	return text->size < GO_MAX_TEXT_SIZE ? text->size : GO_MAX_TEXT_SIZE;
}

static inline __u64 go_text_frames(__u64 size)
{
	return (size + sizeof(struct runtime_frame) - 1) / sizeof(struct runtime_frame);
}

/* A map[string]string up to Go 1.23: hashes, keys, values, and the next bucket of its chain. */
enum {
	GO_BUCKET_SLOTS = 8,
	GO_BUCKET_KEYS = GO_BUCKET_SLOTS,
	GO_BUCKET_VALUES = GO_BUCKET_KEYS + GO_BUCKET_SLOTS * sizeof(struct go_text),
	GO_BUCKET_NEXT = GO_BUCKET_VALUES + GO_BUCKET_SLOTS * sizeof(struct go_text),
	GO_BUCKET_SIZE = GO_BUCKET_NEXT + sizeof(__u64),
	GO_LEAST_HASH = 5, /* a lower one marks a slot that is empty, or has moved */
	GO_MAP_GROWS_IN_PLACE = 8,
};

/* No program has more. The last is for a round for each value, and each slot of 40 buckets. */
enum {
	GO_MAX_BUCKET_BITS = 12,
	GO_MAX_LENGTH = 1 << 30,
	GO_MAX_ROUNDS = 40 * GO_BUCKET_SLOTS + GO_MAX_LABELS
};

struct go_map {
	__u64 count;
	__u8 flags;
	__u8 bucket_bits;
	__u64 buckets;
	__u64 old_buckets; /* while it grows, these have the labels that have not moved yet */
};

struct go_slice {
	__u64 array;
	__u64 count;
	__u64 capacity;
};

/* In runtime_facts. */
enum {
	GO_HAS_GOROUTINE = 1, /* a go_goroutine comes before the labels, for the agent's walk */
	GO_HAS_MORE_LABELS = 2,
};
