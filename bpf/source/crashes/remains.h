/*
 * A Python process is gone within microseconds of its fatal signal, long before the agent can read
 * the names of its frames. So the objects that hold them are sent ahead of the stack.
 */
#pragma once

#include "bpf/runtime/python/step.h"
#include "bpf/sample/output.h"

enum {
	MAX_PIECE_SIZE = 24 << 10,
	MAX_REMAINS_SIZE = 256 << 10,
	PIECE_SLOTS = 512,
	WIDEST_CHARACTER = 4,
};

struct gathering {
	__u64 sent[PIECE_SLOTS]; /* addresses, mixed with the time so that none needs clearing */
	__u64 sent_size;
	struct python_object code;
	struct {
		struct raw_sample header;
		__u64 address;
		__u8 bytes[MAX_PIECE_SIZE];
	} piece;
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct gathering);
} gatherings SEC(".maps");

/* `size` may reach past the object, into a page that is not there. */
static __always_inline void send_piece(struct gathering *gathering, __u64 address, __u64 size)
{
	__u64 *sent =
		&gathering->sent[at_most(mix_hash(0, address) % PIECE_SLOTS, PIECE_SLOTS - 1)];
	__u64 mark = address ^ gathering->piece.header.time_ns;

	if (*sent == mark)
		return;
	*sent = mark;
	size = at_most(size, MAX_PIECE_SIZE);
	if (bpf_probe_read_user(gathering->piece.bytes, size, (void *)address)) {
		size = at_most(size - (address + size) % STACK_PAGE_SIZE, MAX_PIECE_SIZE);
		if (bpf_probe_read_user(gathering->piece.bytes, size, (void *)address))
			return;
	}
	gathering->piece.address = address;
	size += sizeof gathering->piece - MAX_PIECE_SIZE;
	gathering->sent_size += size;
	bpf_ringbuf_output(&records, &gathering->piece, size, BPF_RB_NO_WAKEUP);
}

/* The string or bytes that a field of the code object leads to. */
static __always_inline void send_sequence(const struct walker *walker, struct gathering *gathering,
                                          __u8 field, __u64 width)
{
	__u64 address = python_word(&gathering->code, field);
	__u64 length = read_word(walker, address + python_layout_of(walker)->object_head);

	send_piece(gathering, address, sizeof(struct python_object) + length * width);
}

static long send_code(__u32 index, struct walker *walker)
{
	const struct python_layout *layout = python_layout_of(walker);
	const struct raw_sample *sample = &walker->walk->sample;
	struct gathering *gathering = array_at(&gatherings, 0);
	__u64 at = sample_word_count(sample) -
	           (__u64)(sample->runtime_count - index) * RUNTIME_FRAME_WORDS;
	const struct runtime_frame *frame =
		(void *)&walker->walk->frames[at_most(at, MAX_SAMPLE_WORDS - RUNTIME_FRAME_WORDS)];

	if (!gathering || gathering->sent_size > MAX_REMAINS_SIZE)
		return WALK_STOP;
	if (frame->position <= RUNTIME_GAP ||
	    !read_user(walker, &gathering->code, layout->code_size, frame->address))
		return WALK_ON;
	send_piece(gathering, frame->address, layout->code_size);
	send_sequence(walker, gathering, layout->code_name, WIDEST_CHARACTER);
	send_sequence(walker, gathering, layout->code_file, WIDEST_CHARACTER);
	send_sequence(walker, gathering, layout->code_line_table, 1);
	return WALK_ON;
}

/* Comes after the runtime's step. */
static __always_inline void send_remains(struct walker *walker)
{
	const struct raw_sample *sample = &walker->walk->sample;
	struct gathering *gathering = array_at(&gatherings, 0);

	if (!gathering || sample->runtime != KERNEL_RUNTIME_PYTHON || !sample->runtime_count ||
	    bpf_ringbuf_query(&records, BPF_RB_AVAIL_DATA) > records_size / 2)
		return;
	struct raw_sample *header = &gathering->piece.header;

	*header = *sample;
	header->kind = RAW_REMAINS;
	header->end = WALK_NO_USER_PART;
	header->user_count = header->stack_pointer_words = header->runtime_count = 0;
	gathering->sent_size = 0;
	bpf_loop(sample->runtime_count - !!(sample->runtime_facts & PYTHON_HAS_THREAD_ID),
	         send_code, walker, 0);
}
