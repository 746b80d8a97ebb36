/*
 * Adds to a sample what the goroutine that its thread works for knows: callers, and pprof labels.
 */
#pragma once

#include "bpf/runtime/go/callers.h"
#include "bpf/runtime/go/labels.h"

/*
 * The one whose stack is in use: the program's, or the thread's own for the runtime, C and signals.
 */
static __always_inline __u64 running_goroutine(const struct walker *walker)
{
	const struct go_layout *layout = go_layout_of(walker);
	__u64 offset = layout->goroutine_slot ? read_word(walker, layout->goroutine_slot)
	                                      : (__u64)layout->goroutine;

	return offset ? read_word(walker, walker->walk->thread_pointer + offset) : 0;
}

/* The program's own, or 0. */
static __always_inline __u64 served_goroutine(const struct walker *walker, __u64 running)
{
	const struct go_layout *layout = go_layout_of(walker);
	__u64 thread = running ? read_word(walker, running + layout->goroutine_thread) : 0;
	__u64 goroutine = thread ? read_word(walker, thread + layout->thread_goroutine) : 0;

	if (!goroutine || goroutine == running)
		return goroutine;
	return read_word(walker, goroutine + layout->goroutine_thread) == thread ? goroutine : 0;
}

static __always_inline void read_goroutine(const struct walker *walker)
{
	/* Without a table of mappings, the layout may be half written. */
	__u64 running = walker->walk->sample.table ? running_goroutine(walker) : 0;
	__u64 goroutine = served_goroutine(walker, running);
	__u32 labels = go_layout_of(walker)->goroutine_labels;

	if (!goroutine)
		return;
	if (goroutine != running) {
		__u64 ip = read_word(walker, goroutine + GO_SAVED_IP);

		/* A thread of C's own keeps its goroutine, labels and all, after a call of Go. */
		if (go_code_has(&go_layout_of(walker)->goexit, ip))
			return;
		add_go_callers(walker, goroutine, ip);
	}
	__u64 set = labels ? read_word(walker, goroutine + labels) : 0;

	if (set)
		copy_go_labels(walker, set);
}
