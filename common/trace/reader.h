/* Reads a whole trace, and says what is missing from it. */
#pragma once

#include "common/base/byte_source.h"
#include "common/trace/block_set.h"
#include "common/trace/decoder.h"

typedef enum {
	BLOCK_USED,
	BLOCK_REPEATED, /* its samples and losses were given before, and are not given again */
	BLOCK_STRANDED, /* an earlier block of its segment is unusable */
} BlockFate;

typedef struct {
	RecordVisitor records; /* its context serves the two below as well */
	/* Before the block's records. May be NULL. */
	void (*block)(void *context, const BlockHeader *header, uint64_t offset, BlockFate fate);
	void (*gap)(void *context, const TraceGap *gap);
	bool wants_repeated_samples; /* `block` tells which they are */
} TraceVisitor;

static inline uint64_t block_number(const BlockHeader *header)
{
	return block_set_number(header->sequence, header->flags & BLOCK_STAND_IN);
}

/*
 * `seen` gains the blocks that were used; give the same set for all inputs of one profile.
 * Adds the input's size to `bytes`. Damage is a gap and not an error.
 */
bool trace_read(const ByteSource *source, BlockSet *seen, const TraceVisitor *visitor,
                uint64_t *bytes, GError **error);
