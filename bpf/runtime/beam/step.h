/*
 * Erlang calls native code on another stack than its process's own, which is in the heap. For a
 * walk that the agent has to finish, this finds the way back, so that both stacks are copied.
 */
#pragma once

#include "bpf/walk/walk.h"

enum { MAX_WORDS_SEARCHED = 256 };

static __always_inline bool is_erlang_frame(const struct walker *walker, __u64 link)
{
	const struct copy_plan *copy = &walker->walk->copy;
	__u64 frame[2], code;

	return link % sizeof(__u64) == 0 && link >> 32 && !(link >> 47) &&
	       link - copy->from >= copy->size && read_user(walker, frame, sizeof frame, link) &&
	       frame[0] - link - sizeof frame < STACK_PAGE_SIZE &&
	       read_user(walker, &code, sizeof code, frame[1] - sizeof code) &&
	       ends_in_erlang_call(code);
}

/* Of the words that could be the saved frame pointer, the inner ones are left-overs. */
static long find_erlang_frame(__u32 round, struct walker *walker)
{
	struct walk *walk = walker->walk;
	__u64 word;

	if (!read_stack(walker, walk->sp + round * sizeof word, &word))
		return WALK_STOP;
	if (is_erlang_frame(walker, word))
		walk->link = word;
	return WALK_ON;
}

static __always_inline void find_beam_stack(const struct walker *walker)
{
	struct walker search = *walker;
	struct walk *walk = walker->walk;

	if (walk->sample.end != WALK_MISSED)
		return;
	/* The distance from a stack in the heap to the thread's own means nothing. */
	if (walk->copy.size > BLIND_COPY_PAGES * STACK_PAGE_SIZE)
		walk->copy.size = BLIND_COPY_PAGES * STACK_PAGE_SIZE;
	walk->link = walk->tracked[TRACKED_FP];
	if (!is_erlang_frame(walker, walk->link)) {
		walk->link = 0;
		bpf_loop(MAX_WORDS_SEARCHED, find_erlang_frame, &search, 0);
	}
	walk->copy.other = walk->link & -STACK_PAGE_SIZE;
	walk->copy.has_sought_other = true;
}
