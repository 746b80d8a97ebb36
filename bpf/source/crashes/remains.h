/*
 * A process is gone within microseconds of its fatal signal, long before the agent can read the
 * names of its frames. So the objects that hold them are sent ahead of the stack.
 */
#pragma once

#include "bpf/runtime/runtimes.h"
#include "bpf/sample/pieces.h"

/* Comes after the runtime's step. */
static __always_inline void send_remains(struct walker *walker)
{
	const struct raw_sample *sample = &walker->walk->sample;
	struct gathering *gathering = array_at(&gatherings, 0);

	if (!gathering || !sample->runtime_count ||
	    bpf_ringbuf_query(&records, BPF_RB_AVAIL_DATA) > records_size / 2)
		return;
	struct raw_sample *header = &gathering->piece.header;

	*header = *sample;
	header->kind = RAW_REMAINS;
	header->end = WALK_NO_USER_PART;
	header->user_count = header->stack_pointer_words = header->runtime_count = 0;
	gathering->sent_size = 0;
	send_runtime_remains(walker);
}
