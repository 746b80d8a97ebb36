/*
 * Frames of the interpreter. Each has a frame pointer, its Method, and its place in the bytecode.
 */
#pragma once

#include "bpf/runtime/jvm/state.h"

/* A compiled frame between the stack pointer and an interpreted caller would take more. */
enum { JVM_MAX_CALL_PADDING = 32 };

/* False if it is no Method. */
static __always_inline bool read_jvm_method_marks(const struct walker *walker, __u64 method)
{
	const struct jvm_layout *layout = jvm_layout_of(walker);
	struct jvm_method_marks *marks = &jvm_walk_of(walker)->marks;

	marks->constants = read_word(walker, method + layout->method_const);
	marks->sizes =
		read_word(walker, marks->constants + layout->const_code_size) & JVM_SIZES_MASK;
	marks->lines =
		read_word(walker, marks->constants + layout->sizeof_const + (__u16)marks->sizes);
	__u64 pool = marks->pool = read_word(walker, marks->constants + layout->const_pool);

	marks->name = read_word(walker, pool + layout->sizeof_pool +
	                                        (__u16)(marks->sizes >> 16) * sizeof pool);
	marks->class_name = read_word(walker, read_word(walker, pool + layout->pool_holder) +
	                                              layout->class_name);
	marks->name_head = read_word(walker, marks->name);
	marks->class_name_head = read_word(walker, marks->class_name);
	return marks->name_head && marks->class_name_head;
}

/*
 * Compiled code leaves the frame pointer alone, so one that is found below it may be that of an
 * outer frame. Such a frame is calling Java, and has noted its stack pointer for that.
 */
static __always_inline bool is_innermost_interpreted(const struct walker *walker)
{
	const struct jvm_registers *at = &jvm_walk_of(walker)->at;
	__s64 last_sp = (__s64)jvm_stack_word(walker, at->fp - JVM_LAST_SP_DEPTH);

	/* Later versions count in words from the frame pointer. */
	if (last_sp < 0)
		last_sp = (__s64)(at->fp + last_sp * sizeof last_sp);
	return last_sp <= (__s64)at->sp + JVM_MAX_CALL_PADDING;
}

static __always_inline bool add_interpreted_frame(const struct runtime_walker *context, __u64 depth)
{
	const struct walker *walker = &context->walker;
	const struct jvm_layout *layout = jvm_layout_of(walker);
	struct jvm_walk *jvm = jvm_walk_of(walker);
	__u64 method = jvm_stack_word(walker, jvm->at.fp - JVM_METHOD_DEPTH);

	if (method & JVM_KIND_MASK || !read_jvm_method_marks(walker, method))
		return false;
	__u64 code = jvm->marks.constants + layout->sizeof_const, size = (__u16)jvm->marks.sizes;
	__u64 index = jvm_bytecode_pointer(&walker->walk->leaf) - code;

	if (jvm->arrival != JVM_AT_LEAF || index >= size) {
		index = jvm_stack_word(walker, jvm->at.fp - depth);
		/* Version 8 turns the pointer into an index while it collects. */
		if (index >= size || !layout->is_version_8)
			index -= code;
		/* A native method has no code. */
		if (size && index >= size)
			return false;
	}
	__u32 tag = jvm_method_tag(layout, &jvm->marks);

	note_code(context, method, tag);
	jvm_add_frame(walker, method | JVM_INTERPRETED, tag, size ? (__s32)index : 0);
	return true;
}

static __always_inline long take_interpreted_frame(const struct runtime_walker *context)
{
	const struct walker *walker = &context->walker;
	struct jvm_walk *jvm = jvm_walk_of(walker);
	__u64 depth =
		jvm_layout_of(walker)->is_version_8 ? JVM_8_BYTECODE_DEPTH : JVM_BYTECODE_DEPTH;

	if (jvm->arrival == JVM_AT_LEAF &&
	    jvm_leave_frameless_interpreter(&walker->walk->leaf, jvm_read_leaf(walker), &jvm->at)) {
		jvm->arrival = JVM_FROM_JAVA;
		return WALK_ON;
	}
	if (jvm->at.fp <= jvm->at.sp)
		return WALK_STOP;
	/* The time that it takes to fill in a new frame goes to the caller. */
	if (jvm->arrival > JVM_AT_SIGNAL || jvm->at.fp - jvm->at.sp >= depth) {
		if (jvm->arrival < JVM_FROM_ANCHOR && !is_innermost_interpreted(walker))
			return WALK_STOP;
		if (!add_interpreted_frame(context, depth))
			return WALK_STOP;
	}
	/*
	 * The caller's own stack pointer, before this frame's locals were added to its arguments.
	 */
	__u64 sp = jvm_stack_word(walker, jvm->at.fp - JVM_SENDER_SP_DEPTH);

	if (sp <= jvm->at.fp ||
	    jvm_pop_frame(walker, jvm->at.fp + JVM_FRAME_RECORD_SIZE, JVM_FROM_JAVA) == WALK_STOP)
		return WALK_STOP;
	jvm->at.sp = sp;
	return WALK_ON;
}
