/*
 * The one way to read bytes from outside. A read past the end gives zero and marks the cursor as
 * failed for good, so a parser can read a whole structure and check once. Little-endian.
 */
#pragma once

#include <endian.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef struct {
	const uint8_t *data;
	size_t size;
	size_t position; /* after a failure, where it happened */
	bool failed;
} Cursor;

static inline Cursor cursor_over(const void *data, size_t size)
{
	return (Cursor){ .data = data, .size = size };
}

static inline size_t cursor_remaining(const Cursor *cursor)
{
	return cursor->failed ? 0 : cursor->size - cursor->position;
}

static inline void cursor_seek(Cursor *cursor, uint64_t position)
{
	if (position > cursor->size)
		cursor->failed = true;
	else
		cursor->position = position;
}

/* Steps over `size` bytes and gives their start, or NULL. */
static inline const void *cursor_bytes(Cursor *cursor, uint64_t size)
{
	if (cursor->failed || size > cursor->size - cursor->position) {
		cursor->failed = true;
		return NULL;
	}
	cursor->position += size;
	return cursor->data ? cursor->data + cursor->position - size : NULL;
}

/* A cursor over the next `size` bytes, which this one steps over. */
static inline Cursor cursor_slice(Cursor *cursor, uint64_t size)
{
	const void *start = cursor_bytes(cursor, size);

	return cursor->failed ? (Cursor){ .failed = true } : cursor_over(start, size);
}

/* An unsigned number of at most 8 bytes. */
static inline uint64_t cursor_uint(Cursor *cursor, size_t size)
{
	const void *bytes = cursor_bytes(cursor, size);
	uint64_t value = 0;

	if (bytes)
		memcpy(&value, bytes, size);
	return le64toh(value);
}

static inline uint8_t cursor_u8(Cursor *cursor)
{
	return cursor_uint(cursor, 1);
}

static inline uint16_t cursor_u16(Cursor *cursor)
{
	return cursor_uint(cursor, 2);
}

static inline uint32_t cursor_u32(Cursor *cursor)
{
	return cursor_uint(cursor, 4);
}

static inline uint64_t cursor_u64(Cursor *cursor)
{
	return cursor_uint(cursor, 8);
}

/* An unsigned number of 1 to 8 bytes, with the highest first. */
static inline uint64_t cursor_big_endian(Cursor *cursor, size_t size)
{
	return __builtin_bswap64(cursor_uint(cursor, size)) >> (64 - 8 * size);
}

/* Unsigned LEB128, which is also protobuf's varint. */
static inline uint64_t cursor_uleb(Cursor *cursor)
{
	uint64_t value = 0;

	for (unsigned shift = 0; shift < 64; shift += 7) {
		uint8_t byte = cursor_u8(cursor);

		value |= (uint64_t)(byte & 0x7f) << shift;
		if (!(byte & 0x80))
			return cursor->failed ? 0 : value;
	}
	cursor->failed = true;
	return 0;
}

static inline int64_t cursor_sleb(Cursor *cursor)
{
	size_t start = cursor->position;
	uint64_t value = cursor_uleb(cursor);
	size_t bits = 7 * (cursor->position - start);

	if (bits > 0 && bits < 64 && value >> (bits - 1))
		value |= UINT64_MAX << bits;
	return (int64_t)value;
}

/* A NUL-terminated string, or "". */
static inline const char *cursor_string(Cursor *cursor)
{
	size_t remaining = cursor_remaining(cursor);
	size_t length = remaining && cursor->data
	                        ? strnlen((const char *)cursor->data + cursor->position, remaining)
	                        : 0;
	const char *text = cursor_bytes(cursor, length + 1);

	return text ? text : "";
}
