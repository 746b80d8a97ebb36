/* What Go's step and the agent share. */
#pragma once

#include "bpf/base/shared.h"

enum {
	GO_MAX_LABELS = 32,
	GO_MAX_TEXT_SIZE = 256,    /* of a key or a value. A longer one is cut */
	GO_MAX_LABELS_SIZE = 2048, /* of all of them, as cut */
};

struct go_layout {
	/* From the thread pointer to the running goroutine; or, in a library, where that is kept.
	 */
	__s64 goroutine;
	__u64 goroutine_slot;
	__u32 goroutine_thread;
	__u32 goroutine_labels;
	__u32 thread_goroutine; /* the program's own, also while the runtime works for it */
	__u32 has_label_map;    /* else they are in a slice */
};

/*
 * In place of its runtime frames, a sample has keys and values in turn. Each is one of these, and
 * then its bytes, up to a whole number of frames.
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
enum { GO_HAS_MORE_LABELS = 1 };
