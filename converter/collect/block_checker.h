/* How `collect` and `pull` judge a block from the network. */
#pragma once

#include "common/base/cursor.h"
#include "common/trace/block.h"

/* How far a run has come. */
typedef struct {
	uint64_t run_id;
	uint64_t next_sequence;
	bool is_in_segment; /* the next block may carry it on */
} RunPosition;

typedef struct BlockChecker BlockChecker;

BlockChecker *block_checker_new(void);
void block_checker_free(BlockChecker *checker);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BlockChecker, block_checker_free)

/* Whether a frame's body is one intact block, which inflates as it says and may come next. */
bool block_checker_check(BlockChecker *checker, Cursor body, const RunPosition *position,
                         BlockHeader *header, GError **error);

static inline void run_position_advance(RunPosition *position, const BlockHeader *header)
{
	position->next_sequence = header->sequence + 1;
	position->is_in_segment = true;
}
