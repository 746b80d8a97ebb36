/*
 * Walks a thread's chain of frames, which the thread may have been changing when it was stopped.
 * Every read may fail or give garbage, so the walk is bounded and notices circles, and it counts as
 * whole only if it ends at an entry from C with nothing before it. No name is read here. A frame
 * carries a tag of its code object, and the agent uses a name only if the tag still fits.
 */
#pragma once

#include "bpf/runtime/python/threads.h"
#include "bpf/walk/runtime_frames.h"

enum { NOT_BEGUN = -2 }; /* before 3.13, a new frame's instruction */

static __always_inline __u64 read_string_tag(const struct walker *walker, __u64 address)
{
	struct python_object *string = &python_walk_of(walker)->object;
	__u64 reach = python_string_reach(address);

	/* Reading from nowhere leaves zeros. */
	if (reach < sizeof *string)
		bpf_probe_read_kernel(string, sizeof *string, NULL);
	read_user(walker, string, at_most(reach, sizeof *string), address);
	return python_string_tag(string);
}

static __always_inline void take_code_tag(const struct runtime_walker *context, __u64 code)
{
	const struct walker *walker = &context->walker;
	const struct python_layout *layout = python_layout_of(walker);
	struct python_walk *walk = python_walk_of(walker);

	read_user(walker, &walk->object, PYTHON_CODE_SIZE, code);
	__u64 tag = python_code_tag(layout, &walk->object);
	if (!layout->code_version) {
		__u64 file = python_word(&walk->object, PYTHON_CODE_FILE);

		take_frame_size(walk);
		tag = mix_hash(
			tag, read_string_tag(walker, python_word(&walk->object, PYTHON_CODE_NAME)));
		if (file != walk->file)
			walk->file_tag = read_string_tag(walker, file);
		walk->file = file;
		tag = mix_hash(tag, walk->file_tag);
	}
	walk->last.address = code;
	walk->last.tag = tag;
	note_code(context, code, tag);
}

/* Turns `found` from the walk's frame into what the sample gets. False if the chain is broken. */
static __always_inline bool read_frame(const struct runtime_walker *context,
                                       struct runtime_frame *found)
{
	const struct walker *walker = &context->walker;
	const struct python_layout *layout = python_layout_of(walker);
	struct python_walk *walk = python_walk_of(walker);
	__u64 frame = walk->frame;

	if (!read_user(walker, &walk->object, PYTHON_FRAME_SIZE, frame))
		return false;
	/* The low bits may say how the reference is counted. */
	__u64 code = python_word(&walk->object, layout->frame_code) & -8;
	__s32 instruction =
		python_word(&walk->object, PYTHON_FRAME_INSTRUCTION) - code - layout->code_bytecode;

	walk->frame = python_word(&walk->object, layout->frame_previous);
	if (walk->is_in_doubt && !link_holds(walker, frame, instruction != NOT_BEGUN))
		return false;
	if (layout->linkage != PYTHON_C_FRAMES &&
	    (__u8)python_field(&walk->object, layout->frame_owner) >= PYTHON_OWNED_BY_C)
		return true;
	if (code != walk->last.address)
		take_code_tag(context, code);
	*found = walk->last;
	found->position = instruction;
	return layout->linkage != PYTHON_C_FRAMES || !walk->is_in_doubt ||
	       adjoins_callee(walk, frame, instruction != NOT_BEGUN);
}

/* Adds one frame, or one entry from C. */
static long walk_python_frame(__u32 round, struct runtime_walker *context)
{
	const struct walker *walker = &context->walker;
	struct python_walk *walk = python_walk_of(walker);
	struct runtime_frame found = { walk->frame, 0, RUNTIME_ENTRY };

	if (python_layout_of(walker)->linkage == PYTHON_C_FRAMES &&
	    walk->frame == walk->outer_c_frame.frame) {
		found.address = walk->c_frame;
		pass_c_frame(walker);
	} else {
		if (walk->frame == walk->landmark)
			return leave_broken_chain(walker);
		if (!(round & (round - 1)))
			walk->landmark = walk->frame;
		if (!read_frame(context, &found))
			return leave_broken_chain(walker);
	}

	if (!add_runtime_frame(walker->walk, found))
		return WALK_STOP;
	if (found.position != RUNTIME_ENTRY)
		return WALK_ON;
	end_doubt(walk);
	if (walk->frame)
		return WALK_ON;
	walker->walk->sample.runtime_end = WALK_AT_ENTRY;
	return WALK_STOP;
}
