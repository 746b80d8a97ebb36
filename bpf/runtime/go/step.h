/* Adds to a sample the pprof labels of the goroutine that its thread works for. */
#pragma once

#include "bpf/runtime/go/labels.h"

/*
 * Thread-local storage has the goroutine whose stack is in use: the program's, or the thread's own
 * for the runtime, C and signals. Its thread knows the program's, as Go's own profiler has it.
 */
static __always_inline __u64 find_goroutine(const struct walker *walker)
{
	const struct go_layout *layout = go_layout_of(walker);
	__u64 offset = layout->goroutine_slot ? read_word(walker, layout->goroutine_slot)
	                                      : (__u64)layout->goroutine;
	__u64 running = offset ? read_word(walker, walker->walk->thread_pointer + offset) : 0;
	__u64 thread = running ? read_word(walker, running + layout->goroutine_thread) : 0;
	__u64 goroutine = thread ? read_word(walker, thread + layout->thread_goroutine) : 0;

	if (!goroutine || goroutine == running)
		return goroutine;
	return read_word(walker, goroutine + layout->goroutine_thread) == thread ? goroutine : 0;
}

static __always_inline void add_go_labels(const struct walker *walker)
{
	/* Without a table of mappings, the layout may be half written. */
	__u64 goroutine = walker->walk->sample.table ? find_goroutine(walker) : 0;
	__u64 set = goroutine
	                    ? read_word(walker, goroutine + go_layout_of(walker)->goroutine_labels)
	                    : 0;

	if (set)
		copy_go_labels(walker, set);
}
