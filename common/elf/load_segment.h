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

/* lld and mold let them share a page, so only the exact ranges tell which one is meant. */
static inline const LoadSegment *load_segments_find(const LoadSegment *loads, size_t count,
                                                    uint64_t offset)
{
	for (size_t i = 0; i < count; i++)
		if (offset - loads[i].offset < loads[i].size)
			return &loads[i];
	return NULL;
}

static inline bool load_segments_address_of(const LoadSegment *loads, size_t count, uint64_t offset,
                                            uint64_t *address)
{
	const LoadSegment *load = load_segments_find(loads, count, offset);

	if (load)
		*address = offset - load->offset + load->address;
	return load != NULL;
}

static inline bool load_segments_offset_of(const LoadSegment *loads, size_t count, uint64_t address,
                                           uint64_t *offset)
{
	for (size_t i = 0; i < count; i++) {
		if (address - loads[i].address < loads[i].size) {
			*offset = address - loads[i].address + loads[i].offset;
			return true;
		}
	}
	return false;
}
