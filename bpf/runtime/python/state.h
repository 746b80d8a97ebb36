/* The state of python.h's walk, which is part of the native walk's. */
#pragma once

#include "bpf/runtime/python/shared.h"

enum { PYTHON_FRAME_WORDS = sizeof(struct python_frame) / sizeof(__u64) };

struct python_walk {
	struct python_object object; /* the last one read */
	__u64 word;

	/* The search for the thread's state. */
	__u64 thread_id;
	__u64 interpreter;
	__u64 state;
	__u64 searched;

	__u64 frame;
	__u64 landmark; /* the frame of round 1, 2, 4...: meeting it again is a circle */
	__u64 fallback; /* the _PyCFrame before one that may be half made, or 0 */
	__u64 has_entry;
	__u64 has_new_code;

	/* The last frame's tags, which serve again if the next has the same code or file. */
	struct python_frame last;
	__u64 file;
	__u64 file_tag;

	/* In 3.11, a _PyCFrame's frames end where those of the one before it begin. */
	__u64 c_frame;
	__u64 outer;
	struct {
		__u64 first_word; /* the frame, in 3.12 */
		__u64 frame;
		__u64 previous;
	} outer_c_frame;
};
