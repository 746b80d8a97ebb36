/* Finds the segments of a ring that hold a span of time, without inflating any. */
#pragma once

#include "common/trace/ring_file.h"

/* All zeros asks for everything. */
typedef struct {
	int64_t from_ns; /* Unix time */
	int64_t to_ns;
	int64_t last_ns;      /* instead of those two: this long before the newest block's end */
	bool with_gap_before; /* also the segment before, if the span may begin between two */
	unsigned most_segments;
	uint64_t most_bytes; /* the newest of them, even if that is less than the span */
} RingQuery;

typedef struct {
	uint64_t begin; /* a segment's start, the floor, or where `most_bytes` cuts it */
	uint64_t end;
} RingRange;

/* It may hold more than was asked for, and never less. */
RingRange ring_range_find(RingFile *ring, const RingQuery *query);
