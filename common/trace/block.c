#include "common/trace/block.h"

#include <zlib.h>

#include "common/base/cursor.h"

enum { CHECKED_HEADER_SIZE = BLOCK_HEADER_SIZE - sizeof(uint32_t) };

static uint8_t *put_uint(uint8_t *out, uint64_t value, size_t size)
{
	uint64_t little_endian = htole64(value);

	return mempcpy(out, &little_endian, size);
}

static GBytes *file_header(uint16_t flags)
{
	uint8_t header[TRACE_FILE_HEADER_SIZE] = TRACE_FILE_MAGIC;

	put_uint(put_uint(header + TRACE_FILE_MAGIC_SIZE, TRACE_VERSION, 2), flags, 2);
	return g_bytes_new(header, sizeof header);
}

GBytes *trace_file_header(void)
{
	return file_header(0);
}

GBytes *trace_open_ended_file_header(void)
{
	return file_header(TRACE_FILE_OPEN_ENDED);
}

BlockStatus block_header_parse(const void *bytes, BlockHeader *header)
{
	Cursor cursor = cursor_over(bytes, BLOCK_HEADER_SIZE);

	if (memcmp(cursor_bytes(&cursor, BLOCK_MAGIC_SIZE), BLOCK_MAGIC, BLOCK_MAGIC_SIZE) != 0)
		return BLOCK_INVALID;
	header->version = cursor_u16(&cursor);
	header->flags = cursor_u16(&cursor);
	header->stored_size = cursor_u32(&cursor);
	header->inflated_size = cursor_u32(&cursor);
	header->run_id = cursor_u64(&cursor);
	header->sequence = cursor_u64(&cursor);
	header->end_ns = (int64_t)cursor_u64(&cursor);
	header->samples = cursor_u32(&cursor);
	header->lost = cursor_u32(&cursor);
	header->payload_crc = cursor_u32(&cursor);
	if (cursor_u32(&cursor) != crc32(0, bytes, CHECKED_HEADER_SIZE))
		return BLOCK_INVALID;
	if (header->version > TRACE_VERSION)
		return BLOCK_NEWER;
	if (header->stored_size > TRACE_MAX_STORED_SIZE ||
	    header->inflated_size > TRACE_MAX_INFLATED_SIZE || header->end_ns < 0 ||
	    header->sequence > INT64_MAX)
		return BLOCK_INVALID;
	return BLOCK_VALID;
}

bool block_payload_is_intact(const BlockHeader *header, const void *payload)
{
	return crc32(0, payload, header->stored_size) == header->payload_crc;
}

void block_seal(uint8_t *block, const BlockHeader *header)
{
	uint8_t *out = mempcpy(block, BLOCK_MAGIC, BLOCK_MAGIC_SIZE);

	out = put_uint(out, header->version, 2);
	out = put_uint(out, header->flags, 2);
	out = put_uint(out, header->stored_size, 4);
	out = put_uint(out, header->inflated_size, 4);
	out = put_uint(out, header->run_id, 8);
	out = put_uint(out, header->sequence, 8);
	out = put_uint(out, header->end_ns, 8);
	out = put_uint(out, header->samples, 4);
	out = put_uint(out, header->lost, 4);
	out = put_uint(out, crc32(0, block + BLOCK_HEADER_SIZE, header->stored_size), 4);
	put_uint(out, crc32(0, block, CHECKED_HEADER_SIZE), 4);
}
