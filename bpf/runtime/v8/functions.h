/*
 * From a closure on the stack to its function. The thread may be in the collector, which moves
 * both, so every object may be an old copy. Such a copy is whole, except for its first word.
 */
#pragma once

#include "bpf/runtime/v8/shared.h"
#include "bpf/walk/runtime_memory.h"

/* What V8's step keeps during one sample. */
struct v8_walk {
	/* The frame to look at next. */
	__u64 index; /* among the native frames */
	__u64 code;  /* an address in its instruction, or 0 if that is in doubt */
	__u64 sp;
	__u64 fp;

	/* The last of each that was read. The next frame often has the same. */
	__u64 closure;
	__u64 function;
	__u64 tag;
	__u64 function_map;
	__u64 script;
	__u64 script_id;
	__u64 line_address;
	__u64 line_hash;

	struct v8_head head;
	struct v8_line line;
};

_Static_assert(sizeof(struct v8_walk) <= RUNTIME_STATE_WORDS * sizeof(__u64), "it must fit");

static __always_inline struct v8_walk *v8_walk_of(const struct walker *walker)
{
	return (void *)walker->walk->runtime_state;
}

static __always_inline const struct v8_layout *v8_layout_of(const struct walker *walker)
{
	return (const void *)&walker->walk->space.layout;
}

static __always_inline __u64 read_v8_field(const struct walker *walker, __u64 object, __u32 offset)
{
	return read_word(walker, object - 1 + offset);
}

/* `map` is an object's first word. */
static __always_inline __u16 read_v8_type(const struct walker *walker, __u64 map)
{
	if (!(map & 1))
		map = read_word(walker, map);
	return read_v8_field(walker, map, v8_layout_of(walker)->map_type);
}

/* 0 if it is no script. */
static __always_inline __u64 read_v8_script_id(const struct walker *walker, __u64 script)
{
	const struct v8_layout *layout = v8_layout_of(walker);
	__u16 type = read_v8_type(walker, read_v8_field(walker, script, 0));

	if (type == layout->debug_info_type)
		script = read_v8_field(walker, script, V8_DEBUG_INFO_SCRIPT);
	else if (type != layout->script_type)
		return 0;
	return read_v8_field(walker, script, layout->script_id);
}

/*
 * Sets `function` and `tag`. No name is read here: the agent takes one only if the tag still fits.
 */
static __always_inline bool find_v8_function(const struct walker *walker, __u64 closure)
{
	const struct v8_layout *layout = v8_layout_of(walker);
	struct v8_walk *walk = v8_walk_of(walker);

	if (!v8_is_object(closure))
		return false;
	if (closure == walk->closure)
		return true;
	__u64 function = read_v8_field(walker, closure, layout->closure_function);
	__u64 size = at_most(layout->function_number + sizeof(__u32), sizeof walk->head);

	if (!v8_is_object(function) || !read_user(walker, &walk->head, size, function - 1))
		return false;
	if (walk->head.words[0] != walk->function_map &&
	    read_v8_type(walker, walk->head.words[0]) != layout->function_type)
		return false;
	walk->function_map = walk->head.words[0];
	__u64 script = v8_word(&walk->head, layout->function_script);

	if (script != walk->script)
		walk->script_id = read_v8_script_id(walker, script);
	walk->script = script;
	walk->closure = closure;
	walk->function = function;
	walk->tag = v8_function_tag(layout, &walk->head, walk->script_id);
	return true;
}
