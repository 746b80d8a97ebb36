#include "common/trace/ring_header.h"

#include <glib.h>
#include <sys/stat.h>
#include <zlib.h>

#include "common/base/cursor.h"
#include "common/base/fd.h"

#define RING_MAGIC UINT64_C(0x0a1a0a0d52545389) /* "\x89STR\r\n\x1a\n" */

enum {
	CHECKED_HEADER_SIZE = RING_HEADER_SIZE - sizeof(uint64_t),
	/* A read that meets the writer's update of the header can see half of it. */
	HEADER_ATTEMPTS = 3,
	HEADER_RETRY_US = 2000,
};

/* The checksum covers the magic, so it vouches for a header in which only that is damaged. */
static bool parse_header(const uint8_t *bytes, RingHeader *header)
{
	Cursor cursor = cursor_over(bytes, RING_HEADER_SIZE);
	RingState *state = &header->state;
	const uint64_t magic = htole64(RING_MAGIC);
	uint32_t crc = crc32(crc32(0, (const uint8_t *)&magic, sizeof magic), bytes + sizeof magic,
	                     CHECKED_HEADER_SIZE - sizeof magic);

	cursor_seek(&cursor, sizeof magic);
	header->version = cursor_u64(&cursor);
	header->size = cursor_u64(&cursor);
	header->id = cursor_u64(&cursor);
	state->floor = cursor_u64(&cursor);
	state->head = cursor_u64(&cursor);
	state->segment = cursor_u64(&cursor);
	state->end_ns = (int64_t)cursor_u64(&cursor);
	state->last_step = cursor_u64(&cursor);
	if (cursor_u64(&cursor) != crc)
		return false;
	return header->version > RING_VERSION ||
	       (header->size >= RING_MIN_SIZE && header->size <= RING_MAX_SIZE &&
	        state->head < RING_MAX_POSITION && state->floor <= state->head &&
	        state->segment <= state->head &&
	        state->head - state->floor <= ring_capacity(header->size));
}

bool ring_header_write(int fd, const RingHeader *header, uint64_t offset)
{
	const RingState *state = &header->state;
	uint64_t words[RING_HEADER_SIZE / sizeof(uint64_t)] = {
		RING_MAGIC,  header->version, header->size,  header->id,       state->floor,
		state->head, state->segment,  state->end_ns, state->last_step,
	};

	for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
		words[i] = htole64(words[i]);
	words[G_N_ELEMENTS(words) - 1] = htole64(crc32(0, (uint8_t *)words, CHECKED_HEADER_SIZE));
	return fd_write_at(fd, words, sizeof words, offset);
}

bool ring_header_read(int fd, RingHeader *header)
{
	uint8_t bytes[RING_HEADER_SIZE];

	for (int i = 0; i < HEADER_ATTEMPTS && fd_read_at(fd, bytes, sizeof bytes, 0); i++) {
		if (parse_header(bytes, header))
			return true;
		g_usleep(HEADER_RETRY_US);
	}
	return false;
}

bool ring_header_read_spare(int fd, RingHeader *header)
{
	struct stat status;
	uint64_t size = fstat(fd, &status) == 0 ? status.st_size : 0;
	uint8_t bytes[RING_HEADER_SIZE];

	return size >= RING_MIN_SIZE && fd_read_at(fd, bytes, sizeof bytes, size - sizeof bytes) &&
	       parse_header(bytes, header) && header->size == size;
}

bool ring_recognizes(const uint8_t *start, size_t size)
{
	Cursor cursor = cursor_over(start, size);
	RingHeader header;

	return cursor_u64(&cursor) == RING_MAGIC ||
	       (size >= RING_HEADER_SIZE && parse_header(start, &header));
}

bool ring_recognizes_file(int fd)
{
	uint8_t start[RING_HEADER_SIZE];
	RingHeader header;

	return (fd_read_at(fd, start, sizeof start, 0) && ring_recognizes(start, sizeof start)) ||
	       ring_header_read_spare(fd, &header);
}
