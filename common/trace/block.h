/* The framing of a trace: all that a ring, a sender or a collector has to know about it. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "common/trace/format.h"

#define TRACE_FILE_MAGIC "\x89STK\r\n\x1a\n"
#define BLOCK_MAGIC "\xb7stk"

enum {
	TRACE_FILE_MAGIC_SIZE = 8,
	TRACE_FILE_HEADER_SIZE = 12,
	BLOCK_MAGIC_SIZE = 4,
	BLOCK_HEADER_SIZE = 56,
};

enum { TRACE_FILE_OPEN_ENDED = 1 << 0 };

typedef enum {
	BLOCK_FIRST_OF_SEGMENT = 1 << 0,
	BLOCK_LAST_OF_RUN = 1 << 1,
	BLOCK_STAND_IN = 1 << 2, /* it counts the samples of dropped blocks, up to its own number */
} BlockFlags;

typedef struct {
	uint16_t version;
	uint16_t flags;       /* BlockFlags */
	uint32_t stored_size; /* of the payload, which follows the header */
	uint32_t inflated_size;
	uint64_t run_id;
	uint64_t sequence; /* counts from 0 in each run */
	int64_t end_ns;    /* Unix time */
	/* Whoever drops the block has these two to count as lost. */
	uint32_t samples; /* all in it but waits and calls */
	uint32_t lost;    /* the sum of its loss records */
	uint32_t payload_crc;
} BlockHeader;

typedef enum {
	BLOCK_VALID,
	BLOCK_INVALID, /* no header, a damaged one, or sizes past the limits */
	BLOCK_NEWER,   /* intact, but of a later version: only `version` can be trusted */
} BlockStatus;

/* What a file or a stream begins with, before the first block. */
GBytes *trace_file_header(void);

/*
 * The same for a part of a recording that goes on elsewhere, such as a ring's contents, a snapshot
 * or a collector's file. Readers do not call it cut short when it ends after a whole block.
 */
GBytes *trace_open_ended_file_header(void);

/* Reads BLOCK_HEADER_SIZE bytes. */
BlockStatus block_header_parse(const void *bytes, BlockHeader *header);

/* Checks the `stored_size` bytes after the header against its checksum. */
bool block_payload_is_intact(const BlockHeader *header, const void *payload);

/* Writes the header, with both checksums, in front of a payload at block + BLOCK_HEADER_SIZE. */
void block_seal(uint8_t *block, const BlockHeader *header);

static inline size_t block_size(const BlockHeader *header)
{
	return BLOCK_HEADER_SIZE + (size_t)header->stored_size;
}
