/* What Go's step and the agent share. */
#pragma once

#include <stdbool.h>

#include "bpf/base/shared.h"

enum {
	GO_MAX_LABELS = 32,
	GO_MAX_TEXT_SIZE = 256,    /* of a key or a value. A longer one is cut */
	GO_MAX_LABELS_SIZE = 2048, /* of all of them, as cut */
	/* This leaves room for the labels, and for the frames of the runtime and the kernel. */
	GO_MAX_CALLERS = MAX_RUNTIME_FRAMES,
};

struct go_code {
	__u64 start;
	__u64 size;
};

static inline bool go_code_has(const struct go_code *code, __u64 address)
{
	return address - code->start < code->size;
}

struct go_layout {
	/*
	 * From the thread pointer to the running goroutine; or, in a library, where that is kept.
	 */
	__s64 goroutine;
	__u64 goroutine_slot;
	__u32 goroutine_thread;
	__u32 goroutine_labels; /* 0 if the program sets none */
	__u32 goroutine_saved_fp;
	__u32 thread_goroutine; /* the program's own, also while the runtime works for it */
	struct go_code goexit;
	struct go_code morestack;
	struct go_code switch_mark; /* a goroutine's saved address, while a call is on the thread's
	                               stack */
	bool switches_without_frame;
	bool has_label_map; /* else they are in a slice */
};

/* The position of a runtime frame that is a return address. */
enum { GO_CALLER = -1 };

/*
 * After those, and in place of more runtime frames, a sample has keys and values in turn. Each is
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

/* In runtime_facts. */
enum {
	GO_HAS_SWITCHED =
		1, /* the one caller is that of the switch. Its tag is its own caller's sp */
	GO_HAS_MORE_LABELS = 2,
};
