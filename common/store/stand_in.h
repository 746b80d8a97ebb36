/* The block that tells a reader of blocks that had to be dropped, or were lost. */
#pragma once

#include "common/trace/block.h"

typedef struct {
	uint64_t last_sequence;
	int64_t from_ns; /* Unix time */
	int64_t to_ns;
	uint64_t samples;
} DroppedBlocks;

/*
 * `opening` begins a segment of the run, and none before the last that is dropped; it lends its
 * host and labels. NULL if that is malformed, as only one from the network can be.
 */
GBytes *stand_in_make(GBytes *opening, const DroppedBlocks *dropped, LossCause cause);

/* The Unix time at which that block's segment starts, or 0. */
int64_t stand_in_start_ns(GBytes *opening);
