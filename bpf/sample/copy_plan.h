/* Decides whether a sample takes a copy of its stack along, and of which pages. */
#pragma once

#include "bpf/walk/restart.h"

enum {
	MAX_LINKS_FOLLOWED = 64,
	DOUBTFUL_COPY_INTERVAL_NS = 100000000,
};

bool is_frugal; /* the agent's budget is spent */

/* The bytes from `address` to the last of the runtime's stack, or 0 if it is not in that. */
static __always_inline __u64 rest_of_runtime_stack(const struct walk *walk, __u64 address)
{
	__u64 height = address - walk->runtime_stack.from;

	return height < walk->runtime_stack.size ? walk->runtime_stack.size - 1 - height : 0;
}

static __always_inline __u64 pages_to_copy(const struct walk *walk, __u64 from)
{
	__u64 to_main_top = walk->main_stack_top - from,
	      to_thread_top = walk->thread_pointer - from;
	__u64 size = to_main_top < to_thread_top ? to_main_top : to_thread_top;

	if (rest_of_runtime_stack(walk, walk->sp))
		size = walk->sp - from + rest_of_runtime_stack(walk, walk->sp);
	else if (size > MAX_STACK_SIZE)
		return BLIND_COPY_PAGES;
	return size / STACK_PAGE_SIZE < MAX_COPIED_PAGES ? size / STACK_PAGE_SIZE + 1
	                                                 : MAX_COPIED_PAGES;
}

/*
 * A frame pointer that leads to no known code has found new code, or was no frame pointer. Only
 * the agent can tell, and since the second happens at every sample, it is asked at a limited rate.
 */
static __always_inline void ration_doubtful_copies(struct walk *walk)
{
	if (walk->sample.end == WALK_MISSED && walk->has_guessed && !walk->mapping.end &&
	    !take_ration(&walk->doubts_paid_ns, walk->sample.time_ns, DOUBTFUL_COPY_INTERVAL_NS))
		walk->sample.end = WALK_UNMAPPED;
}

static __always_inline void plan_pages(struct walk *walk)
{
	__u64 from = (walk->sp - RED_ZONE_SIZE) & -STACK_PAGE_SIZE;

	walk->copy = (struct copy_plan){ from, pages_to_copy(walk, from) * STACK_PAGE_SIZE };
}

/* Comes after the runtime's step, which may have gone on with the native walk. */
static __always_inline void plan_copy(struct walk *walk)
{
	if (is_frugal && walk->sample.end == WALK_MISSED)
		walk->sample.end = WALK_MISSED_NO_BUDGET;
	ration_doubtful_copies(walk);
	if (walk->sample.end == WALK_MISSED)
		plan_pages(walk);
}

static __always_inline bool is_in_copy(const struct walk *walk, __u64 address)
{
	return address - walk->copy.from < walk->copy.size;
}

static long follow_link(__attribute__((unused)) __u32 round, struct walker *walker)
{
	struct walk *walk = walker->walk;
	__u64 link = walk->link;

	if (!read_stack(walker, link, &walk->link) || walk->link == link)
		walk->link = 0;
	return is_in_copy(walk, walk->link) ? WALK_ON : WALK_STOP;
}

/* Where frame pointers leave the copy, as from a signal handler's stack, or 0. */
static __always_inline __u64 find_linked_stack(const struct walker *walker)
{
	struct walker search = *walker;
	struct walk *walk = walker->walk;

	walk->link = walk->tracked[TRACKED_FP];
	if (!is_in_copy(walk, walk->link))
		return 0;
	bpf_loop(MAX_LINKS_FOLLOWED, follow_link, &search, 0);
	return is_in_copy(walk, walk->link) || walk->link % sizeof(__u64) ? 0 : walk->link;
}

/* The stack that the thread has switched from. Its size is 0 if there is none. */
static __always_inline struct copy_plan find_other_stack(const struct walker *walker)
{
	/* A frame pointer may be saved just below a stack pointer. */
	__u64 sp = walker->walk->left_sp, lowest = sp - HAS_LINK_REGISTER * sizeof sp;

	/* Functions that keep no frame pointer have their frames below the one that was found. */
	if (!sp) {
		sp = find_linked_stack(walker);
		lowest = sp - STACK_PAGE_SIZE;
	}
	if (!sp)
		return (struct copy_plan){ 0 };
	__u64 from = lowest & -STACK_PAGE_SIZE, rest = rest_of_runtime_stack(walker->walk, sp);
	__u64 pages = rest ? at_most((sp - from + rest) / STACK_PAGE_SIZE + 1, MAX_COPIED_PAGES)
	                   : OTHER_STACK_PAGES;

	return (struct copy_plan){ from, pages * STACK_PAGE_SIZE };
}
