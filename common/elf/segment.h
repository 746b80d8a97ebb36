/* Load segments, which turn a file offset into the address that symbols and DWARF use. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
	uint64_t offset;
	uint64_t address;
	uint64_t size; /* in the file */
	bool executable;
} LoadSegment;

/* lld and mold let segments share a page, so only the exact ranges tell which one is meant. */
static inline const LoadSegment *segments_find(const LoadSegment *segments, size_t count,
                                               uint64_t offset)
{
	for (size_t i = 0; i < count; i++)
		if (offset - segments[i].offset < segments[i].size)
			return &segments[i];
	return NULL;
}

static inline bool segments_address_of(const LoadSegment *segments, size_t count, uint64_t offset,
                                       uint64_t *address)
{
	const LoadSegment *segment = segments_find(segments, count, offset);

	if (segment)
		*address = offset - segment->offset + segment->address;
	return segment != NULL;
}

static inline bool segments_offset_of(const LoadSegment *segments, size_t count, uint64_t address,
                                      uint64_t *offset)
{
	for (size_t i = 0; i < count; i++) {
		if (address - segments[i].address < segments[i].size) {
			*offset = address - segments[i].address + segments[i].offset;
			return true;
		}
	}
	return false;
}
