/*
 * Finds the function that holds an address, at the moment of the sample, since a purged module's
 * place soon goes to another.
 *
 * The invariant: a function is found only through an entry of a module's table that spans the
 * address and leads to a function's head. So the way to that entry needs no trust: a stale hint, or
 * a list of ranges that is being replaced, can only fail.
 */
#pragma once

#include "bpf/runtime/beam/state.h"

/* Sets the walk's frame, if this entry of a table of functions is the one for its address. */
static __always_inline bool take_beam_function(const struct walker *walker, __u64 entry)
{
	struct beam_walk *walk = beam_walk_of(walker);

	read_user(walker, &walk->range, sizeof walk->range, entry);
	if (walk->address < walk->range.start + sizeof walk->function ||
	    walk->address >= walk->range.end)
		return false;
	read_user(walker, &walk->function, sizeof walk->function, walk->range.start);
	walk->frame.mfa = beam_pack_mfa(&walk->function.mfa);
	walk->frame.place = beam_pack_place(walk->range.start, walk->address - walk->range.start);
	return walk->frame.mfa;
}

static long halve_beam_entries(__attribute__((unused)) __u32 round, struct runtime_walker *context)
{
	struct beam_walk *walk = beam_walk_of(&context->walker);
	__u64 half = walk->entry_count / 2, middle = walk->entry + half * walk->entry_size;

	if (!half)
		return WALK_STOP;
	if (read_word(&context->walker, middle) <= walk->address)
		walk->entry = middle;
	walk->entry_count -= half;
	return WALK_ON;
}

/* Sets the walk's entry to the last one that begins with an address up to the walk's. */
static __always_inline void search_beam_entries(struct runtime_walker *context, __u64 first,
                                                __u64 count, __u64 size)
{
	struct beam_walk *walk = beam_walk_of(&context->walker);

	walk->entry = first;
	walk->entry_count = count;
	walk->entry_size = size;
	bpf_loop(BEAM_MAX_SEARCH_STEPS, halve_beam_entries, context, 0);
}

static long search_beam_modules(__u32 round, struct runtime_walker *context)
{
	const struct walker *walker = &context->walker;
	struct beam_walk *walk = beam_walk_of(walker);
	const struct beam_range_list *list = &walk->lists[at_most(round, BEAM_RANGE_LISTS - 1)];

	search_beam_entries(context, list->ranges, list->count, sizeof(struct beam_range));
	__u64 module = read_word(walker, walk->entry);

	search_beam_entries(context, module + beam_layout_of(walker)->module_functions,
	                    read_word(walker, module), sizeof(__u64));
	return take_beam_function(walker, walk->entry) ? WALK_STOP : WALK_ON;
}

/* Comes before any search, and after the last use of what shares the lists' room. */
static __always_inline void read_beam_range_lists(const struct walker *walker)
{
	struct beam_walk *walk = beam_walk_of(walker);

	read_user(walker, walk->lists, sizeof walk->lists, beam_layout_of(walker)->range_lists);
	walk->head.code_stamp = beam_code_stamp(walk->lists);
	walk->address = walk->frame.mfa = 0;
}

/* Sets the walk's frame. False if the address is in no function. */
static __always_inline bool find_beam_function(struct runtime_walker *context, __u64 address)
{
	const struct walker *walker = &context->walker;
	const struct beam_layout *layout = beam_layout_of(walker);
	struct beam_walk *walk = beam_walk_of(walker);
	__u64 key;

	if (address == walk->address)
		return walk->frame.mfa;
	walk->address = address;
	walk->frame.mfa = 0;
	if (address < STACK_PAGE_SIZE || address - layout->shared_code < layout->shared_size)
		return false;
	struct thread_hint *hint = thread_hint_of(context, address, &key);

	if (hint->key == key && take_beam_function(walker, hint->state))
		return true;
	bpf_loop(BEAM_RANGE_LISTS, search_beam_modules, context, 0);
	hint->key = key;
	hint->state = walk->entry;
	return walk->frame.mfa;
}
