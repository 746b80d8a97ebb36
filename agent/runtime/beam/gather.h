/* Reads many small parts of an emulator's memory with one system call. */
#pragma once

#include <glib.h>

#include "agent/process/memory.h"
#include "common/base/cursor.h"

typedef struct {
	uint64_t address;
	size_t size;  /* the caller bounds it; a multiple of a word */
	Cursor bytes; /* in the buffer, until that is used again; empty if they cannot be read */
} BeamPart;

static inline BeamPart beam_part(uint64_t address, size_t size)
{
	return (BeamPart){ .address = address, .size = address % sizeof(uint64_t) ? 0 : size };
}

/* One after the other. */
void beam_gather(ProcessMemory *memory, BeamPart *parts, size_t count, GByteArray *buffer);

/* In any order, which is much cheaper where a part lies near those before it. */
void beam_gather_near(ProcessMemory *memory, BeamPart *parts, size_t count, GByteArray *buffer);
