/* What V8's step and the agent share. Both work out the same tags from the same bytes. */
#pragma once

#include "bpf/base/shared.h"

/* Offsets in objects, and numbers of types. The build and its processor tell them all. */
struct v8_layout {
	__u16 map_type;
	/* A JSFunction is a closure, and its SharedFunctionInfo a function. */
	__u16 closure_function;
	__u16 function_name;
	__u16 function_script;
	__u16 function_number; /* among those of its script. It is the last field that is read */
	__u16 script_id;
	__u16 script_source;
	__u16 script_name;
	__u16 scope_local_count; /* these two are indices */
	__u16 scope_first_local;

	__u16 function_type;
	__u16 script_type;
	__u16 debug_info_type; /* 0 unless it can stand between a function and its script */
	__u16 builtin_exit_frame;

	/* As in common/arch/v8.h, and 0 where they do not apply. */
	__u32 half_push;
	__u32 untyped_frame_has_isolate;
};

enum {
	V8_HEAD_WORDS = 16,
	V8_DEBUG_INFO_SCRIPT = 24,
	V8_LINE_SIZE = 64,
	V8_ADDRESS_BITS = 48,
	V8_MAX_LISTED_LOCALS = 74, /* the names of more are in one table */

	/* From the frame pointer. A frame has either a context and a closure, or a type. */
	V8_FRAME_CONTEXT_OR_TYPE = -8,
	V8_FRAME_CLOSURE = -16,
	V8_FRAME_BYTECODE = -32, /* unless the function is optimized */
	V8_FRAME_RETURN_ADDRESS = 8,
	V8_FRAME_TOP = 16,
	V8_FRAME_BUILTIN_CLOSURE = 24,
	V8_FRAME_FIRST_PUSH = -32,

	V8_UNTYPED_FRAME = 0, /* a regular expression's, before V8 11 */
	V8_MAX_FRAME_TYPE = 64,
};

/* The first words of an object. */
struct v8_head {
	__u64 words[V8_HEAD_WORDS];
};

/* So much of machine code, aligned. */
struct v8_line {
	__u64 words[V8_LINE_SIZE / sizeof(__u64)];
};

/* A pointer into the heap has 1 added. */
static inline bool v8_is_object(__u64 word)
{
	return word % sizeof word == 1 && word >> 16 && !(word >> V8_ADDRESS_BITS);
}

/* While the collector moves an object, its first word is its new address, with nothing added. */
static inline bool v8_is_forwarding(__u64 map)
{
	return v8_is_object(map + 1);
}

/* Whether the first slot of a frame may be followed by a closure, or by an untyped frame's number.
 */
static inline bool v8_has_second_slot(const struct v8_layout *layout, __u64 marker)
{
	return marker & 1 || (layout->untyped_frame_has_isolate && marker / 2 >= V8_MAX_FRAME_TYPE);
}

/* If so, and its next instruction is `half_push`, its first two slots are still an earlier call's.
 */
static inline bool v8_may_be_half_pushed(const struct v8_layout *layout, __u64 fp, __u64 sp)
{
	return layout->half_push && sp == fp + V8_FRAME_FIRST_PUSH;
}

static inline __u64 v8_word(const struct v8_head *head, __u32 offset)
{
	return head->words[offset / sizeof(__u64) % V8_HEAD_WORDS];
}

/* A small integer is in the high half of its word. */
static inline __s32 v8_integer(__u64 word)
{
	return (__s32)(word >> 32);
}

/* Where a scope's locals end and its function's names begin. `locals` is the word that counts them.
 */
static inline __u64 v8_scope_tail(const struct v8_layout *layout, __u64 info, __u64 locals)
{
	__u64 count = (__u32)v8_integer(locals);

	return info - 1 +
	       (1 + layout->scope_first_local + count +
	        (count > V8_MAX_LISTED_LOCALS ? 1 : count)) *
	               sizeof info;
}

static inline __u32 v8_function_number(const struct v8_layout *layout, const struct v8_head *head)
{
	return v8_word(head, layout->function_number) >> layout->function_number % 8 * 8;
}

/* `script_id` is the whole word, or 0 for a built-in function, whose name then tells it apart. */
static inline __u32 v8_function_tag(const struct v8_layout *layout, const struct v8_head *head,
                                    __u64 script_id)
{
	return mix_hash(mix_hash(0, script_id ?: v8_word(head, layout->function_name)),
	                v8_function_number(layout, head));
}

/*
 * What the step found in one native frame. In a runtime_frame, the address is a function's with the
 * frame's place above it, and the position is a line's hash with the kind below it.
 */
enum v8_frame_kind {
	V8_FRAME_OF_FUNCTION, /* whose address is 0 if it could not be read */
	/* It holds if the code is that function's. */
	V8_FRAME_GUESSED,
	V8_FRAME_TYPED, /* the tag is the type */
};

enum { V8_KIND_BITS = 2, V8_PLACE_SHIFT = V8_ADDRESS_BITS, V8_NO_LINE_HASH = 0 };

static inline __u32 v8_line_hash(const struct v8_line *line)
{
	__u64 hash = 0;

	for (unsigned i = 0; i < sizeof line->words / sizeof *line->words; i++)
		hash = mix_hash(hash, line->words[i]);
	return (__u32)hash >> (V8_KIND_BITS + 1) | 1;
}

/* From the caller's stack pointer. Frames are in order, so its low bits are enough. */
static inline __u16 v8_place(__u64 frame_top)
{
	return frame_top / sizeof frame_top;
}
