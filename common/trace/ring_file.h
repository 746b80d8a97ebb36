/*
 * The layout of a ring (docs/ring-format.md), for its writer and its readers. A ring holds the end
 * of an endless log of entries. A position counts bytes from the log's beginning and never repeats.
 */
#pragma once

#include "common/trace/block.h"
#include "common/trace/ring_header.h"

enum {
	RING_MAX_SEGMENT_SIZE = 8 << 20,
	RING_ENTRY_HEADER_SIZE = 32,
};

typedef struct {
	uint64_t position;
	uint64_t previous_segment; /* where the segment of the entry before this one begins */
	int64_t previous_end_ns;
	BlockHeader block;
} RingEntry;

typedef struct {
	int fd;
	uint64_t id;
	uint64_t size;
	uint64_t size_on_disk; /* less than `size` if the file was cut short */
	RingState state;
	bool header_is_damaged;

	/* A copy of the part of the log that was last read. */
	GByteArray *window;
	uint64_t window_position;
} RingFile;

/* Finds the newest entry. The descriptor stays the caller's. ERROR_ABSENT means it is no ring. */
bool ring_file_init(RingFile *ring, int fd, const char *name, GError **error);
void ring_file_clear(RingFile *ring);

/* Raises state.floor to where a writer has moved it since. */
void ring_file_refresh_floor(RingFile *ring);

/* Copies part of the log, so that later writes do not show in it. Unreadable bytes are zeros. */
void ring_file_load(RingFile *ring, uint64_t position, size_t size);

/*
 * Finds the first intact entry that begins in [from, to), and gives its block, which is valid until
 * the next call, or NULL. The entry may be of a later lap than was asked for, never of an earlier.
 */
const uint8_t *ring_file_find(RingFile *ring, uint64_t from, uint64_t to, RingEntry *entry);

/* A new, empty ring. Nothing is written until ring_file_allocate(). */
RingFile ring_file_plan(int fd, uint64_t size);

/* Gives the file its full size and both headers. This and the next set errno when they fail. */
bool ring_file_allocate(const RingFile *ring);
bool ring_file_append(RingFile *ring, GBytes *block);

static inline uint64_t ring_entry_end(const RingEntry *entry)
{
	return entry->position + RING_ENTRY_HEADER_SIZE + block_size(&entry->block);
}

/* Where the entry's own segment begins. */
static inline uint64_t ring_entry_segment(const RingEntry *entry)
{
	return entry->block.flags & BLOCK_FIRST_OF_SEGMENT ? entry->position
	                                                   : entry->previous_segment;
}

/* A ninth, so that a segment with its entries' headers stays within an eighth. */
static inline uint64_t ring_max_segment_size(uint64_t ring_size)
{
	return MIN(ring_size / 9, RING_MAX_SEGMENT_SIZE);
}
