/* What names a Python frame: its code object, with the name, the file and the table of lines. */
#pragma once

#include "bpf/runtime/python/step.h"
#include "bpf/sample/pieces.h"

enum { WIDEST_CHARACTER = 4 };

/* The string or bytes that a field leads to. */
static __always_inline void send_python_sequence(const struct walker *walker,
                                                 struct gathering *gathering, __u64 field,
                                                 __u64 width)
{
	__u64 address = read_word(walker, field);
	__u64 length = read_word(walker, address + python_layout_of(walker)->object_head);

	send_piece(gathering, address, sizeof(struct python_object) + length * width);
}

static long send_python_code(__u32 index, struct walker *walker)
{
	const struct python_layout *layout = python_layout_of(walker);
	const struct runtime_frame *frame = runtime_frame_at(walker->walk, index);
	struct gathering *gathering = gathering_with_room();
	__u64 code = frame->address;

	if (!gathering)
		return WALK_STOP;
	if (frame->position <= RUNTIME_GAP || !send_piece(gathering, code, layout->code_size))
		return WALK_ON;
	send_python_sequence(walker, gathering, code + layout->code_name, WIDEST_CHARACTER);
	send_python_sequence(walker, gathering, code + layout->code_file, WIDEST_CHARACTER);
	send_python_sequence(walker, gathering, code + layout->code_line_table, 1);
	return WALK_ON;
}

static __always_inline void send_python_remains(struct walker *walker)
{
	const struct raw_sample *sample = &walker->walk->sample;

	bpf_loop(sample->runtime_count - !!(sample->runtime_facts & PYTHON_HAS_THREAD_ID),
	         send_python_code, walker, 0);
}
