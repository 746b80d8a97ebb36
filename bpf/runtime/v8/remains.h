/* What names a JavaScript function: it, its scope and its script, with names but no source. */
#pragma once

#include "bpf/runtime/v8/step.h"
#include "bpf/sample/pieces.h"

/* The objects of one function, in the order of sending. */
enum {
	V8_OWN,
	V8_DATA,
	V8_SCRIPT,
	V8_SOURCE,
	V8_FIRST_TEXT, /* from here on they may be strings */
	V8_SCOPE = V8_FIRST_TEXT,
	V8_FILE,
	V8_NAME,
	V8_INFERRED_NAME,
	V8_FIRST_HALF, /* and these the two parts of each, if it is joined */
	V8_OBJECT_COUNT = V8_FIRST_HALF + 2 * (V8_FIRST_HALF - V8_FIRST_TEXT),
};

enum { V8_TEXT_PIECE_SIZE = 384, V8_SCOPE_TAIL_SIZE = 40, V8_FIRST_PART = 16 };

/* The step is done with its state. */
static __always_inline __u64 *v8_objects_of(const struct walker *walker)
{
	return walker->walk->runtime_state;
}

static __always_inline void list_v8_objects(const struct walker *walker,
                                            struct gathering *gathering, __u64 function)
{
	const struct v8_layout *layout = v8_layout_of(walker);
	__u64 *objects = v8_objects_of(walker);
	__u64 script = read_v8_field(walker, function, layout->function_script);
	__u64 info = read_v8_field(walker, function, layout->function_name);
	__u64 locals = read_v8_field(walker, info, (1 + layout->scope_local_count) * sizeof info);
	__u64 tail = v8_scope_tail(layout, info, locals);

	objects[V8_OWN] = function;
	objects[V8_DATA] = read_v8_field(walker, function, layout->function_name - sizeof info);
	objects[V8_SCRIPT] = script;
	objects[V8_SOURCE] = read_v8_field(walker, script, layout->script_source);
	objects[V8_SCOPE] = info;
	objects[V8_FILE] = read_v8_field(walker, script, layout->script_name);
	objects[V8_NAME] = read_word(walker, tail);
	objects[V8_INFERRED_NAME] = read_word(walker, tail + 2 * sizeof tail);
	send_piece(gathering, tail, V8_SCOPE_TAIL_SIZE);
}

static long send_v8_object(__u32 round, struct walker *walker)
{
	__u64 index = at_most(round % V8_OBJECT_COUNT, V8_OBJECT_COUNT - 1);
	__u64 function = runtime_frame_at(walker->walk, round / V8_OBJECT_COUNT)->address &
	                 ((1ULL << V8_PLACE_SHIFT) - 1);
	struct gathering *gathering = gathering_with_room();
	__u64 *objects = v8_objects_of(walker);

	if (!gathering)
		return WALK_STOP;
	if (!function)
		return WALK_ON;
	if (index == V8_OWN)
		list_v8_objects(walker, gathering, function);
	__u64 half = index - V8_FIRST_HALF;
	__u64 object =
		index < V8_FIRST_HALF
			? objects[index]
			: read_v8_field(walker,
	                                objects[at_most(V8_FIRST_TEXT + half / 2, V8_FIRST_HALF)],
	                                V8_FIRST_PART + half % 2 * sizeof half);

	if (v8_is_object(object) &&
	    send_piece(gathering, object - 1,
	               index < V8_FIRST_TEXT ? sizeof(struct v8_head) : V8_TEXT_PIECE_SIZE))
		send_piece(gathering, read_v8_field(walker, object, 0) - 1, sizeof(struct v8_head));
	return WALK_ON;
}

static __always_inline void send_v8_remains(struct walker *walker)
{
	bpf_loop(walker->walk->sample.runtime_count * V8_OBJECT_COUNT, send_v8_object, walker, 0);
}
