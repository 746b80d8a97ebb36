/* Sends pieces of the current task's memory to the agent, each once. */
#pragma once

#include "bpf/sample/output.h"

enum { MAX_PIECE_SIZE = 24 << 10, MAX_REMAINS_SIZE = 256 << 10, PIECE_SLOTS = 512 };

struct gathering {
	__u64 sent[PIECE_SLOTS]; /* addresses, mixed with the time so that none needs clearing */
	__u64 sent_size;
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

/* NULL when enough has been sent. */
static __always_inline struct gathering *gathering_with_room(void)
{
	struct gathering *gathering = array_at(&gatherings, 0);

	return gathering && gathering->sent_size < MAX_REMAINS_SIZE ? gathering : NULL;
}

/* `size` may reach past the object, into a page that is not there. False unless it is news. */
static __always_inline bool send_piece(struct gathering *gathering, __u64 address, __u64 size)
{
	__u64 slot = mix_hash(0, address) % PIECE_SLOTS;
	__u64 *sent = &gathering->sent[at_most(slot, PIECE_SLOTS - 1)];
	__u64 mark = address ^ gathering->piece.header.time_ns;

	if (*sent == mark)
		return false;
	*sent = mark;
	size = at_most(size, MAX_PIECE_SIZE);
	if (bpf_probe_read_user(gathering->piece.bytes, size, (void *)address)) {
		size = at_most(size - (address + size) % STACK_PAGE_SIZE, MAX_PIECE_SIZE);
		if (bpf_probe_read_user(gathering->piece.bytes, size, (void *)address))
			return false;
	}
	gathering->piece.address = address;
	size += sizeof gathering->piece - MAX_PIECE_SIZE;
	gathering->sent_size += size;
	return bpf_ringbuf_output(&records, &gathering->piece, size, BPF_RB_NO_WAKEUP) == 0;
}

/* Among those that the runtime's step has added. */
static __always_inline const struct runtime_frame *runtime_frame_at(const struct walk *walk,
                                                                    __u64 index)
{
	__u64 at = sample_word_count(&walk->sample) -
	           (walk->sample.runtime_count - index) * RUNTIME_FRAME_WORDS;

	return (const void *)&walk->frames[at_most(at, MAX_SAMPLE_WORDS - RUNTIME_FRAME_WORDS)];
}
