#include "agent/snapshot/mark.h"

#include <zstd.h>

#include "common/base/cursor.h"
#include "common/base/fd.h"
#include "common/trace/payload.h"

#define NOTE_PREFIX "snapshot: "

/* Gives the block's records, and sets `rest` to those after the one that opens the segment. */
static void *inflate_records(const BlockHeader *header, const void *payload, Cursor *rest)
{
	g_autofree void *records = g_malloc(header->inflated_size);

	if (ZSTD_decompress(records, header->inflated_size, payload, header->stored_size) !=
	    header->inflated_size)
		return NULL;
	*rest = cursor_over(records, header->inflated_size);
	bool opens_segment = cursor_uleb(rest) == RECORD_SEGMENT;

	cursor_slice(rest, cursor_uleb(rest));
	return opens_segment && !rest->failed ? g_steal_pointer(&records) : NULL;
}

static void insert_notes(GString *records, size_t at, const GPtrArray *notes)
{
	Payload payload;

	payload_init(&payload);
	for (guint i = 0; i < notes->len; i++) {
		g_autofree char *text = g_strconcat(NOTE_PREFIX, notes->pdata[i], NULL);

		payload_add_note(&payload, text);
	}
	g_string_insert_len(records, (gssize)at, payload.messages->str,
	                    (gssize)payload.messages->len);
	payload_clear(&payload);
}

GBytes *mark_block(const ScannedBlock *block, const GPtrArray *notes)
{
	BlockHeader header = block->header;
	Cursor rest;
	g_autofree char *old = inflate_records(&header, block->bytes + BLOCK_HEADER_SIZE, &rest);

	if (!old)
		return NULL;
	g_autoptr(GString) records = g_string_new_len(old, header.inflated_size);

	insert_notes(records, records->len - cursor_remaining(&rest), notes);
	size_t room = MIN(ZSTD_compressBound(records->len), TRACE_MAX_STORED_SIZE);
	g_autofree uint8_t *bytes = g_malloc(BLOCK_HEADER_SIZE + room);
	size_t size = ZSTD_compress(bytes + BLOCK_HEADER_SIZE, room, records->str, records->len, 1);

	if (ZSTD_isError(size) || records->len > TRACE_MAX_INFLATED_SIZE)
		return NULL;
	header.stored_size = size;
	header.inflated_size = records->len;
	block_seal(bytes, &header);
	return g_bytes_new_take(g_steal_pointer(&bytes), block_size(&header));
}

bool mark_is_in_file(int fd)
{
	uint8_t start[TRACE_FILE_HEADER_SIZE + BLOCK_HEADER_SIZE];
	BlockHeader header;
	Cursor rest;

	if (!fd_read_at(fd, start, sizeof start, 0) ||
	    block_header_parse(start + TRACE_FILE_HEADER_SIZE, &header) != BLOCK_VALID)
		return false;
	g_autofree void *payload = g_malloc(header.stored_size);
	g_autofree void *records = fd_read_at(fd, payload, header.stored_size, sizeof start)
	                                   ? inflate_records(&header, payload, &rest)
	                                   : NULL;

	if (!records || cursor_uleb(&rest) != RECORD_NOTE)
		return false;
	Cursor note = cursor_slice(&rest, cursor_uleb(&rest));
	const char *text = cursor_string(&note);

	return !note.failed && g_str_has_prefix(text, NOTE_PREFIX);
}
