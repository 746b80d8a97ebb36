/* The records of a block that is being gathered, and their compression. */
#pragma once

#include <protobuf-c/protobuf-c.h>
#include <string.h>
#include <zstd.h>

#include "common/trace/block.h"

enum { PAYLOAD_TABLE_COUNT = 6 };
enum { PAYLOAD_MAX_COLUMNS = SAMPLES_COLUMN_COUNT };

/* How much has been added, to go back to. */
typedef struct {
	size_t size; /* without the framing of tables and columns */
	uint32_t messages_size;
	uint32_t rows[PAYLOAD_TABLE_COUNT];
	uint32_t column_sizes[PAYLOAD_TABLE_COUNT][PAYLOAD_MAX_COLUMNS];
} PayloadMark;

typedef struct {
	PayloadMark added;
	GString *messages;
	GString *columns[PAYLOAD_TABLE_COUNT][PAYLOAD_MAX_COLUMNS];
	ZSTD_CCtx *compressor;
} Payload;

void payload_init(Payload *payload);
void payload_clear(Payload *payload);

static inline ProtobufCBinaryData text_field(const char *text, size_t limit)
{
	return (ProtobufCBinaryData){ .len = strnlen(text, limit), .data = (uint8_t *)text };
}

void payload_add_record(Payload *payload, RecordKind kind, const void *bytes, size_t size);
void payload_add_message(Payload *payload, RecordKind kind, const ProtobufCMessage *message);
void payload_add_empty(Payload *payload, RecordKind kind);
void payload_add_note(Payload *payload, const char *text);

/* A row takes one value in each of its table's columns. */
void payload_begin_row(Payload *payload, RecordKind table);
void payload_add_number(Payload *payload, RecordKind table, unsigned column, uint64_t value);
void payload_add_text(Payload *payload, RecordKind table, unsigned column, const char *text);

/* Takes back everything after an earlier value of `added`; a zeroed mark empties the payload. */
void payload_rewind(Payload *payload, const PayloadMark *mark);

/* The most that the block can take, with its header, if nothing compresses. */
size_t payload_size_bound(const Payload *payload);

/* The whole block, with its sizes filled into `header`. NULL if it passes the format's limits. */
GBytes *payload_make_block(Payload *payload, BlockHeader *header);
