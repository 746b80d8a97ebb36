/* What Python's step keeps: for one sample, and from one to the next. */
#pragma once

#include "bpf/runtime/python/shared.h"
#include "bpf/walk/walk.h"

struct python_walk {
	struct python_object object; /* the last one read */
	__u64 word;

	/* The search for the thread's state. */
	__u64 thread_id;
	__u64 interpreter;
	__u64 state;
	__u64 searched;

	__u64 frame;
	__u64 landmark;    /* the frame of round 1, 2, 4...: meeting it again is a circle */
	__u64 fallback;    /* the _PyCFrame before one that may be half made, or 0 */
	__u64 is_in_doubt; /* see links.h */
	__u64 callee;      /* the last frame, if this one must end there; or 0 */

	/* The last frame's tags, which serve again if the next has the same code or file. */
	struct runtime_frame last;
	__u64 file;
	__u64 file_tag;
	__u64 frame_size;

	/* In 3.11, a _PyCFrame's frames end where those of the one before it begin. */
	__u64 c_frame;
	__u64 outer;
	struct {
		__u64 first_word; /* the frame, in 3.12 */
		__u64 frame;
		__u64 previous;
	} outer_c_frame;
};

_Static_assert(sizeof(struct python_walk) <= RUNTIME_STATE_WORDS * sizeof(__u64), "it must fit");

enum { PYTHON_THREAD_SLOTS = 4096, PYTHON_SEEN_SLOTS = 65536 };

/* Only a hint: a state is checked whenever it is used. */
struct python_thread {
	__u64 key;
	__u64 state; /* 0 if the thread ran no Python */
	__u64 next_search_ns;
};

struct python_memory {
	struct python_thread threads[PYTHON_THREAD_SLOTS];
	__u16 seen_code[PYTHON_SEEN_SLOTS];
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct python_memory);
} python_memory SEC(".maps");

struct python_walker {
	struct walker walker;
	struct python_memory *memory;
};

static __always_inline struct python_walk *python_walk_of(const struct walker *walker)
{
	return (void *)walker->walk->runtime_state;
}

static __always_inline const struct python_layout *python_layout_of(const struct walker *walker)
{
	return (const void *)&walker->walk->space.layout;
}

/* Gives 0 if it fails. */
static __always_inline __u64 read_word(const struct walker *walker, __u64 address)
{
	__u64 *word = &python_walk_of(walker)->word;

	read_user(walker, word, sizeof *word, address);
	return *word;
}
