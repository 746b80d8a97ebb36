/* What the collector hands to the pusher. */
#pragma once

#include <stdint.h>

#include "common/base/clock.h"

/* Each agent has a job about this often. */
#define PUSH_INTERVAL_NS (10 * NS_PER_SECOND)

/* Some blocks of one segment of a stored file. */
typedef struct {
	char *path;
	char *host;
	uint64_t run_id;
	uint64_t segment_offset;
	uint64_t segment_sequence;
	uint64_t first_sequence; /* the blocks before it only lend their tables */
	uint64_t last_sequence;
	uint64_t end_offset;
	int64_t from_ns;  /* the end of the block before it, if there is one in the segment */
	int64_t added_ns; /* monotonic; pusher_add() sets it */
} PushJob;
