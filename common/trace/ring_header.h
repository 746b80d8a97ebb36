/* The header at a ring's start, which follows the writer, and the spare one at its end. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
	RING_VERSION = 1,
	RING_MIN_SIZE = 1 << 20,
	RING_PAGE_SIZE = 4096, /* the first and the last hold a header and no entries */
	RING_HEADER_SIZE = 80,
};

#define RING_MAX_POSITION (UINT64_C(1) << 62)
#define RING_MAX_SIZE (UINT64_C(1) << 44)

typedef struct {
	uint64_t floor;     /* what lies before it has given way */
	uint64_t head;      /* where the next entry goes */
	uint64_t segment;   /* where the newest segment begins */
	int64_t end_ns;     /* of the newest block */
	uint64_t last_step; /* the newest entry that ends earlier than the one before it, or 0 */
} RingState;

typedef struct {
	uint64_t version; /* if it is newer than RING_VERSION, the rest means nothing */
	uint64_t size;
	uint64_t id;
	RingState state;
} RingHeader;

/* Whether a file that begins like this is a ring. */
bool ring_recognizes(const uint8_t *start, size_t size);

/* The same for a whole file, which may have lost its first header. */
bool ring_recognizes_file(int fd);

/* False unless it is intact. */
bool ring_header_read(int fd, RingHeader *header);
bool ring_header_read_spare(int fd, RingHeader *header);

/* Sets errno when it fails. */
bool ring_header_write(int fd, const RingHeader *header, uint64_t offset);

static inline uint64_t ring_capacity(uint64_t ring_size)
{
	return ring_size - 2 * (uint64_t)RING_PAGE_SIZE;
}
