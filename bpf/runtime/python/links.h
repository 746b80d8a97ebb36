/*
 * In 3.11 and 3.12, the interpreter publishes a frame a few instructions before it has linked it,
 * and meanwhile the chain goes on with whatever that memory held before. So while a thread is in or
 * near the interpreter's own native frame, its innermost run of frames is in doubt.
 *
 * The invariant: a run in doubt is kept only if all its links hold, up to its entry from C. If one
 * does not, and the entry itself may be half made, then that call has not begun, and the walk falls
 * back to the run before it. Otherwise the sample has no frames, and says that they were
 * unreadable.
 */
#pragma once

#include "bpf/runtime/python/state.h"

enum {
	/* Sizes of the native frame of _PyEval_EvalFrameDefault, with room to spare. */
	USUAL_INTERPRETER_FRAME = 1 << 10,
	MAX_INTERPRETER_FRAME = 64 << 10,
	NO_FRAME = 1, /* unreadable, but not the end of a chain */
	/* What fails these is not worth a read. */
	LOWEST_ADDRESS = 64 << 10,
	MAX_FRAME_VALUES = 4096,
};

/* Offsets and sizes in those versions. The old ones are only in 3.11. */
enum {
	FRAME_VALUE_COUNT = 64,
	FRAME_HEAD_SIZE = 72,
	GENERATOR_HEAD_SIZE = 72, /* in 3.12 */
	OLD_FRAME_IS_ENTRY = 68,
	OLD_FRAME_OWNER = 69,
	OLD_CODE_STACK_SIZE = 68,
	OLD_CODE_LOCALS = 76,
	OLD_GENERATOR_STATE = 5,  /* before its frame; 0 while it runs */
	OLD_CHUNK_HEAD_SIZE = 24, /* frames lie end to end in chunks, which begin at a page */
};

/* Goes out to the next _PyCFrame. */
static __always_inline void pass_c_frame(const struct walker *walker)
{
	struct python_walk *walk = python_walk_of(walker);

	walk->c_frame = walk->outer;
	walk->outer = walk->outer_c_frame.previous;
	read_user(walker, &walk->outer_c_frame, sizeof walk->outer_c_frame, walk->outer);
}

/* Sets the walk's frame to this _PyCFrame's innermost. Gives the _PyCFrame before it. */
static __always_inline __u64 start_at_c_frame(const struct walker *walker, __u64 address)
{
	struct python_walk *walk = python_walk_of(walker);

	walk->c_frame = walk->outer = address;
	walk->landmark = walk->callee = 0;
	read_user(walker, &walk->outer_c_frame, sizeof walk->outer_c_frame, address);
	if (python_layout_of(walker)->linkage == PYTHON_C_FRAME_AT_TOP) {
		walk->frame = walk->outer_c_frame.first_word;
		return walk->outer_c_frame.frame;
	}
	walk->frame = walk->outer_c_frame.frame;
	pass_c_frame(walker);
	return walk->outer;
}

/* Starts the walk from what a thread's state points to. Its frame is 0 if the thread has none. */
static __always_inline void start_at_innermost(const struct walker *walker, __u64 innermost)
{
	struct python_walk *walk = python_walk_of(walker);

	walk->frame = innermost == walk->base_frame ? 0 : innermost;
	walk->landmark = walk->fallback = walk->is_in_doubt = 0;
	if (python_layout_of(walker)->linkage == PYTHON_ENTRY_FRAMES ||
	    python_layout_of(walker)->linkage == PYTHON_FRAME_OBJECTS)
		return;
	__u64 previous = start_at_c_frame(walker, innermost);

	if (innermost - walker->walk->leaf.registers[REGISTER_SP] >= USUAL_INTERPRETER_FRAME)
		return;
	walk->is_in_doubt = true;
	walk->fallback = previous;
	if (!walk->frame || !previous)
		walk->frame = NO_FRAME;
}

static __always_inline long leave_broken_chain(const struct walker *walker)
{
	struct raw_sample *sample = &walker->walk->sample;
	struct python_walk *walk = python_walk_of(walker);

	if (walk->is_in_doubt)
		sample->runtime_count = 0;
	walk->frame = 0;
	if (walk->fallback)
		start_at_c_frame(walker, walk->fallback);
	walk->fallback = 0;
	if (walk->frame)
		return WALK_ON;
	sample->runtime_end = WALK_UNREADABLE;
	return WALK_STOP;
}

/* The run in doubt has reached its entry. */
static __always_inline void end_doubt(struct python_walk *walk)
{
	walk->is_in_doubt = walk->fallback = walk->callee = 0;
}

/* In 3.11, a frame says whether it is the first of its run. */
static __always_inline bool old_link_holds(const struct walker *walker, __u64 frame, bool has_begun)
{
	struct python_walk *walk = python_walk_of(walker);
	bool is_entry = (__u8)python_field(&walk->object, OLD_FRAME_IS_ENTRY);
	bool is_generator =
		(__u8)python_field(&walk->object, OLD_FRAME_OWNER) == PYTHON_OWNED_BY_GENERATOR;

	/* Python may have called it, in a run that has long begun. */
	if (!has_begun && !is_entry)
		walk->fallback = 0;
	/* throw() puts generators into its caller's run, whatever they say. */
	if (is_generator && walk->frame && !walk->callee)
		return true;
	if (is_generator)
		walk->callee = 0;
	if (is_entry != (walk->frame == walk->outer_c_frame.frame))
		return false;
	return walk->frame || !is_generator ||
	       !(__u8)read_word(walker, frame - OLD_GENERATOR_STATE);
}

static __always_inline bool is_near_c_frame(const struct python_walk *walk, __u64 address,
                                            __u64 distance)
{
	return address - walk->c_frame + distance < 2 * distance;
}

struct resumer_search {
	struct walker walker;
	__u64 generator;
	__u64 fallback;
};

static long try_register(__u32 number, struct resumer_search *search)
{
	const struct walker *walker = &search->walker;
	struct python_walk *walk = python_walk_of(walker);
	__u64 frame = walker->walk->leaf.registers[at_most(number, REGISTER_COUNT - 1)];

	if (frame % sizeof frame || frame < LOWEST_ADDRESS)
		return WALK_ON;
	if (is_near_c_frame(walk, frame, USUAL_INTERPRETER_FRAME)) {
		if ((__u8)read_word(walker, frame + python_layout_of(walker)->frame_owner) ==
		    PYTHON_OWNED_BY_C)
			walk->fallback = search->fallback;
		return WALK_ON;
	}
	__u32 last = read_word(walker, frame + FRAME_VALUE_COUNT) - 1;

	if (last >= MAX_FRAME_VALUES ||
	    read_word(walker, frame + FRAME_HEAD_SIZE + last * sizeof frame) != search->generator)
		return WALK_ON;
	walk->frame = frame;
	walk->fallback = 0;
	return WALK_STOP;
}

/*
 * In 3.12, a generator has no caller in the instructions in which it is resumed or left, but a
 * register has: a frame with the generator on top of its values. If one has the entry from C
 * instead, the generator is all of its run, and the walk may fall back.
 */
static __always_inline bool find_resumer(const struct walker *walker, __u64 generator)
{
	struct python_walk *walk = python_walk_of(walker);
	struct resumer_search search = { *walker, generator, walk->fallback };

	walk->fallback = 0;
	bpf_loop(REGISTER_COUNT, try_register, &search, 0);
	return walk->frame;
}

/* In 3.12, an entry is a frame next to its _PyCFrame, and leads to the frame of the one before. */
static __always_inline bool newer_link_holds(const struct walker *walker, __u64 frame)
{
	struct python_walk *walk = python_walk_of(walker);
	__u8 owner = python_field(&walk->object, python_layout_of(walker)->frame_owner);

	if (owner == PYTHON_OWNED_BY_GENERATOR && !walk->frame)
		return find_resumer(walker, frame - GENERATOR_HEAD_SIZE);
	if (owner < PYTHON_OWNED_BY_C)
		return true;
	return is_near_c_frame(walk, frame, MAX_INTERPRETER_FRAME) &&
	       (!walk->fallback || read_word(walker, walk->fallback) == walk->frame);
}

/* For a frame in doubt, which is the last object that was read. The walk's frame is its caller. */
static __always_inline bool link_holds(const struct walker *walker, __u64 frame, bool has_begun)
{
	/* A half-made entry has one frame at most. */
	if (walker->walk->sample.runtime_count > 1)
		python_walk_of(walker)->fallback = 0;
	return python_layout_of(walker)->linkage == PYTHON_C_FRAMES
	               ? old_link_holds(walker, frame, has_begun)
	               : newer_link_holds(walker, frame);
}

/* Notes the size of the frames of a code object of 3.11, which is the last that was read. */
static __always_inline void take_frame_size(struct python_walk *walk)
{
	__u64 slots = python_field(&walk->object, OLD_CODE_LOCALS) +
	              python_field(&walk->object, OLD_CODE_STACK_SIZE);

	walk->frame_size = FRAME_HEAD_SIZE + slots * sizeof(__u64);
}

/* In 3.11, below a frame that has not begun: whether this one ends where its callee begins. */
static __always_inline bool adjoins_callee(struct python_walk *walk, __u64 frame, bool has_begun)
{
	__u64 callee = walk->callee;

	if (callee || !has_begun)
		walk->callee = frame;
	return !callee || callee == frame + walk->frame_size ||
	       callee % STACK_PAGE_SIZE == OLD_CHUNK_HEAD_SIZE;
}
