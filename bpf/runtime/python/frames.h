/*
 * Walks a thread's chain of frames, which the thread may have been changing when it was stopped.
 * Every read may fail or give garbage, so the walk is bounded and notices circles, and it counts as
 * whole only if it ends at an entry from C with nothing before it. No name is read here. A frame
 * carries a tag of its code object, and the agent uses a name only if the tag still fits.
 */
#pragma once

#include "bpf/runtime/python/threads.h"
#include "bpf/walk/runtime_frames.h"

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

static __always_inline void take_code_tag(const struct python_walker *context, __u64 code)
{
	const struct walker *walker = &context->walker;
	const struct python_layout *layout = python_layout_of(walker);
	struct python_walk *walk = python_walk_of(walker);

	read_user(walker, &walk->object, PYTHON_CODE_SIZE, code);
	__u64 tag = python_code_tag(layout, &walk->object);
	if (!layout->code_version) {
		__u64 file = python_word(&walk->object, PYTHON_CODE_FILE);

		tag ^= read_string_tag(walker, python_word(&walk->object, PYTHON_CODE_NAME));
		if (file != walk->file)
			walk->file_tag = read_string_tag(walker, file);
		walk->file = file;
		tag = python_mix(tag, walk->file_tag);
	}
	walk->last.address = code;
	walk->last.tag = tag;

	/* The agent has to read the names while they exist. */
	__u64 hash = python_mix(walker->walk->sample.image + code, tag);
	__u16 *seen = &context->memory->seen_code[hash % PYTHON_SEEN_SLOTS];
	walker->walk->wakes_agent |= *seen ^ (__u16)(hash >> 48);
	*seen = hash >> 48;
}

/*
 * Before 3.13, the interpreter publishes a call from C before it has linked that call's frames, and
 * meanwhile the chain is what the stack held before. The call has not begun, so it is left out.
 */
static __always_inline long leave_broken_chain(const struct walker *walker)
{
	struct raw_sample *sample = &walker->walk->sample;
	struct python_walk *walk = python_walk_of(walker);

	if (!walk->fallback) {
		sample->runtime_end = WALK_UNREADABLE;
		return WALK_STOP;
	}
	start_at_c_frame(walker, walk->fallback);
	sample->runtime_count = walk->fallback = walk->c_frame = walk->landmark = 0;
	return walk->frame ? WALK_ON : WALK_STOP;
}

/* Adds one frame, or one entry from C. */
static long walk_python_frame(__u32 round, struct python_walker *context)
{
	const struct walker *walker = &context->walker;
	const struct python_layout *layout = python_layout_of(walker);
	struct raw_sample *sample = &walker->walk->sample;
	struct python_walk *walk = python_walk_of(walker);
	struct runtime_frame found = { walk->frame, 0, RUNTIME_ENTRY };

	if (layout->linkage == PYTHON_C_FRAMES && walk->frame == walk->outer_c_frame.frame) {
		found.address = walk->c_frame;
		walk->c_frame = walk->outer;
		walk->outer = walk->outer_c_frame.previous;
		read_user(walker, &walk->outer_c_frame, sizeof walk->outer_c_frame, walk->outer);
	} else if (walk->frame == walk->landmark ||
	           !read_user(walker, &walk->object, PYTHON_FRAME_SIZE, walk->frame)) {
		return leave_broken_chain(walker);
	} else {
		/* The low bits may say how the reference is counted. */
		__u64 code = python_word(&walk->object, layout->frame_code) & -8;
		__s32 instruction = python_word(&walk->object, PYTHON_FRAME_INSTRUCTION) - code -
		                    layout->code_bytecode;

		if (!(round & (round - 1)))
			walk->landmark = walk->frame;
		walk->frame = python_word(&walk->object, layout->frame_previous);
		if (layout->linkage == PYTHON_C_FRAMES ||
		    (__u8)python_field(&walk->object, layout->frame_owner) < PYTHON_OWNED_BY_C) {
			if (code != walk->last.address)
				take_code_tag(context, code);
			found = walk->last;
			found.position = instruction;
		} else if (walk->fallback && !walk->has_entry) {
			if (height_on_stack(walker, found.address) > MAX_INTERPRETER_FRAME)
				return leave_broken_chain(walker);
			walk->has_entry = true;
		}
	}

	if (!add_runtime_frame(walker->walk, found))
		return WALK_STOP;
	if (walk->frame || found.position != RUNTIME_ENTRY)
		return WALK_ON;
	sample->runtime_end = WALK_AT_ENTRY;
	return WALK_STOP;
}
