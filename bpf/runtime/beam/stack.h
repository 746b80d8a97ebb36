/*
 * Scans an Erlang process's stack. Its frames are not linked, but no term has two zeros for its low
 * bits, and every return address into a function has.
 *
 * The invariant: the scan is whole only if it meets the address at the base of every stack. Only
 * the innermost function can have slots that are not yet set, and so may hold an old return
 * address; the agent drops those, by the map of slots. Body recursion is how Erlang loops, so past
 * that map a return address that repeats the one before is left out, as is after BEAM_EXACT_FRAMES
 * any that has been shown. A stack that is still too long has one gap, before its outermost words.
 */
#pragma once

#include "bpf/runtime/beam/functions.h"
#include "bpf/walk/runtime_frames.h"

enum {
	BEAM_WORDS_AT_ONCE = 16,
	BEAM_REPEATS_AT_ONCE = 32,
	/* Shared code that collects no garbage is called from anywhere, and pushes a few words. */
	BEAM_UNALIGNED_SLOTS = 4,
};

static __always_inline bool add_beam_frame(struct runtime_walker *context,
                                           const struct beam_frame *frame)
{
	/* The agent has to read atoms and lines while the process lives. */
	note_code(context, beam_place_start(frame->place), frame->mfa);
	return add_runtime_frame(context->walker.walk, *(const struct runtime_frame *)frame);
}

static __always_inline bool add_beam_function_at(struct runtime_walker *context, __u64 address)
{
	return find_beam_function(context, address) &&
	       add_beam_frame(context, &beam_walk_of(&context->walker)->frame);
}

/* A return address has two places, next to each other. */
static __always_inline __u32 *shown_places(struct beam_walk *walk, __u64 address)
{
	return &walk->shown[((__u32)address * 0x9e3779b1U >> (32 - BEAM_SHOWN_BITS)) & ~1U];
}

/* `at` is just past it. */
static __always_inline void set_last_return(struct beam_walk *walk, __u64 address, __u64 at)
{
	walk->last = address;
	walk->last_at = at;
	walk->stride = 0;
}

/*
 * A call's frame always has the same size. So once the last return address has come twice, only the
 * word where it would come again needs a look. False if that is another.
 */
static __always_inline bool pass_recursion(const struct walker *walker)
{
	struct beam_walk *walk = beam_walk_of(walker);
	__u64 stride = walk->stride, last = walk->last, next = walk->last_at - sizeof last + stride;

	if (next >= walk->end || !move_window(walker, next))
		return false;
	__u64 offset = next % WINDOW_SIZE;

#pragma nounroll
	for (int i = 0; i < BEAM_REPEATS_AT_ONCE; i++) {
		barrier_var(offset);
		if (offset >= WINDOW_SIZE || walker->walk->window[offset / sizeof last] != last)
			break;
		offset += stride;
	}
	walk->at = walk->last_at += offset - next % WINDOW_SIZE;
	return offset != next % WINDOW_SIZE;
}

/* Moves over terms, frame pointers and repeats in the window. Gives the next other word, or 0. */
static __always_inline __u64 next_return_address(const struct walker *walker)
{
	struct beam_walk *walk = beam_walk_of(walker);
	__u64 at = walk->at, word = 0;

#pragma nounroll
	for (int i = 0; i < BEAM_WORDS_AT_ONCE; i++) {
		word = walker->walk->window[at / sizeof word % WINDOW_WORDS];
		at += sizeof word;
		if (word == walk->last && word) {
			walk->stride = at - walk->last_at;
			walk->last_at = at;
			word = 0;
			break;
		}
		if (word % 4 == 0 && word - walk->top > walk->end - walk->top) {
			const __u32 *shown = shown_places(walk, word);

			if (shown[0] != (__u32)word && shown[1] != (__u32)word)
				break;
			walk->passed = word;
			set_last_return(walk, word, at);
		}
		word = 0;
		if (at % WINDOW_SIZE == 0)
			break;
	}
	walk->at = at;
	return word;
}

static __always_inline void leave_gap_if_long(struct runtime_walker *context)
{
	struct beam_walk *walk = beam_walk_of(&context->walker);
	__u64 after = walk->end - BEAM_BYTES_AFTER_GAP;

	if (walk->has_gap || walk->at >= after ||
	    (walk->at - walk->top < BEAM_BYTES_BEFORE_GAP &&
	     context->walker.walk->sample.runtime_count < BEAM_FRAMES_BEFORE_GAP))
		return;
	walk->has_gap = true;
	walk->at = after;
	walk->passed = 0;
	set_last_return(walk, 0, 0);
	add_runtime_frame(context->walker.walk, (struct runtime_frame){ 0 });
}

static long scan_beam_stack(__attribute__((unused)) __u32 round, struct runtime_walker *context)
{
	const struct walker *walker = &context->walker;
	struct raw_sample *sample = &walker->walk->sample;
	struct beam_walk *walk = beam_walk_of(walker);
	__u64 word;

	leave_gap_if_long(context);
	if (walk->stride && pass_recursion(walker))
		return WALK_ON;
	walk->stride = 0;
	if (walk->at >= walk->end || !move_window(walker, walk->at))
		return WALK_STOP;
	if (walk->lacks_leaf && walk->at - walk->top < BEAM_UNALIGNED_SLOTS * sizeof word) {
		word = walker->walk->window[walk->at / sizeof word % WINDOW_WORDS];
		walk->at += sizeof word;
	} else {
		word = next_return_address(walker);
	}
	if (!word)
		return WALK_ON;

	/* The outermost of the repeats is the one that its caller has called. */
	if (walk->passed)
		add_beam_function_at(context, walk->passed - 1);
	walk->passed = 0;
	if (word == beam_layout_of(walker)->stack_base) {
		sample->runtime_end = WALK_AT_ENTRY;
		return WALK_STOP;
	}
	if (!add_beam_function_at(context, word - 1))
		return WALK_ON;
	__u64 slot = (walk->at - walk->top) / sizeof word - 1;

	walk->lacks_leaf = false;
	if (slot < BEAM_MAPPED_SLOTS)
		walk->head.slots |= 1ULL << slot;
	else
		set_last_return(walk, word, walk->at);
	if (sample->runtime_count > BEAM_EXACT_FRAMES) {
		__u32 *shown = shown_places(walk, word);

		shown[1] = shown[0];
		shown[0] = word;
	}
	return WALK_ON;
}

/* Adds the frames from that stack pointer on. */
static __always_inline void add_beam_stack(struct runtime_walker *context, __u64 top)
{
	struct beam_walk *walk = beam_walk_of(&context->walker);

	walk->top = walk->at = top;
	walk->end = walk->heap.end;
	walk->has_gap = walk->passed = 0;
	set_last_return(walk, 0, 0);
	__builtin_memset(walk->shown, 0, sizeof walk->shown);
	/* The collector moves the stack first, and says only later where the heap now is. */
	if (top < walk->heap.start || top > walk->heap.end) {
		if (!(context->walker.walk->sample.runtime_facts & BEAM_COLLECTING))
			return;
		walk->end = top + BEAM_BYTES_BEFORE_GAP;
		walk->has_gap = true;
	}
	if (top % sizeof top == 0)
		bpf_loop((BEAM_BYTES_BEFORE_GAP + BEAM_BYTES_AFTER_GAP) / sizeof top + 1,
		         scan_beam_stack, context, 0);
}
