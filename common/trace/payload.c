#include "common/trace/payload.h"

#include <string.h>

enum {
	/* The default level in a 64 KiB window: the context takes about 400 KiB. */
	COMPRESSION_LEVEL = 3,
	WINDOW_LOG = 16,
	HASH_LOG = 13,
	/* Columns differ in their statistics, so a long one gets entropy tables of its own. */
	MIN_SEPARATE_COLUMN_SIZE = 96,
	MAX_FRAMING_SIZE = 512, /* of records, columns and zstd's blocks */
	MAX_PARTS = PAYLOAD_TABLE_COUNT * PAYLOAD_MAX_COLUMNS + 2,
};

/* A payload before compression, and where its zstd blocks should end. */
typedef struct {
	GString *bytes;
	size_t part_ends[MAX_PARTS];
	size_t part_count;
} Layout;

/* Each refers only to those before it. */
static const RecordKind TABLES[PAYLOAD_TABLE_COUNT] = { RECORD_RESIDENT, RECORD_FUNCTIONS,
	                                                RECORD_SOURCES,  RECORD_FRAMES,
	                                                RECORD_NODES,    RECORD_SAMPLES };

static unsigned place_of(RecordKind table)
{
	unsigned place = PAYLOAD_TABLE_COUNT - 1;

	while (place && TABLES[place] != table)
		place--;
	return place;
}

void payload_init(Payload *payload)
{
	*payload = (Payload){ .messages = g_string_new(NULL), .compressor = ZSTD_createCCtx() };
	for (unsigned table = 0; table < PAYLOAD_TABLE_COUNT; table++)
		for (unsigned column = 0; column < PAYLOAD_MAX_COLUMNS; column++)
			payload->columns[table][column] = g_string_new(NULL);
	ZSTD_CCtx_setParameter(payload->compressor, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
	ZSTD_CCtx_setParameter(payload->compressor, ZSTD_c_windowLog, WINDOW_LOG);
	ZSTD_CCtx_setParameter(payload->compressor, ZSTD_c_hashLog, HASH_LOG);
	ZSTD_CCtx_setParameter(payload->compressor, ZSTD_c_chainLog, HASH_LOG);
}

void payload_clear(Payload *payload)
{
	for (unsigned table = 0; table < PAYLOAD_TABLE_COUNT; table++)
		for (unsigned column = 0; column < PAYLOAD_MAX_COLUMNS; column++)
			g_string_free(payload->columns[table][column], TRUE);
	g_string_free(payload->messages, TRUE);
	ZSTD_freeCCtx(payload->compressor);
}

static void append_varint(GString *out, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		g_string_append_c(out, (char)(value | 0x80));
	g_string_append_c(out, (char)value);
}

static size_t varint_size(uint64_t value)
{
	return (g_bit_storage(value) + 6) / 7;
}

/* Gives the place for the record's contents. */
static void *add_record(Payload *payload, RecordKind kind, size_t size)
{
	GString *out = payload->messages;

	append_varint(out, kind);
	append_varint(out, size);
	g_string_set_size(out, out->len + size);
	payload->added.size += out->len - payload->added.messages_size;
	payload->added.messages_size = out->len;
	return out->str + out->len - size;
}

void payload_add_record(Payload *payload, RecordKind kind, const void *bytes, size_t size)
{
	void *place = add_record(payload, kind, size);

	if (size)
		memcpy(place, bytes, size);
}

void payload_add_message(Payload *payload, RecordKind kind, const ProtobufCMessage *message)
{
	protobuf_c_message_pack(
		message, add_record(payload, kind, protobuf_c_message_get_packed_size(message)));
}

void payload_add_empty(Payload *payload, RecordKind kind)
{
	add_record(payload, kind, 0);
}

void payload_add_note(Payload *payload, const char *text)
{
	payload_add_record(payload, RECORD_NOTE, text, strlen(text) + 1);
}

void payload_begin_row(Payload *payload, RecordKind table)
{
	payload->added.rows[place_of(table)]++;
}

static void count_growth(Payload *payload, unsigned table, unsigned column)
{
	uint32_t *size = &payload->added.column_sizes[table][column];

	payload->added.size += payload->columns[table][column]->len - *size;
	*size = payload->columns[table][column]->len;
}

void payload_add_number(Payload *payload, RecordKind table, unsigned column, uint64_t value)
{
	append_varint(payload->columns[place_of(table)][column], value);
	count_growth(payload, place_of(table), column);
}

void payload_add_text(Payload *payload, RecordKind table, unsigned column, const char *text)
{
	g_string_append_len(payload->columns[place_of(table)][column], text,
	                    (gssize)strlen(text) + 1);
	count_growth(payload, place_of(table), column);
}

void payload_rewind(Payload *payload, const PayloadMark *mark)
{
	payload->added = *mark;
	g_string_truncate(payload->messages, mark->messages_size);
	for (unsigned table = 0; table < PAYLOAD_TABLE_COUNT; table++)
		for (unsigned column = 0; column < PAYLOAD_MAX_COLUMNS; column++)
			g_string_truncate(payload->columns[table][column],
			                  mark->column_sizes[table][column]);
}

size_t payload_size_bound(const Payload *payload)
{
	return BLOCK_HEADER_SIZE + MAX_FRAMING_SIZE + ZSTD_COMPRESSBOUND(payload->added.size);
}

/* An absent column reads as zeros. The first one stays, so that each row takes a byte. */
static bool is_needed(unsigned tag, const GString *column)
{
	for (size_t i = 0; i < column->len; i++)
		if (tag == 0 || column->str[i])
			return true;
	return false;
}

static void lay_out_table(const Payload *payload, unsigned table, Layout *layout)
{
	GString *const *columns = payload->columns[table];
	uint32_t rows = payload->added.rows[table];
	size_t size = varint_size(rows);

	for (unsigned tag = 0; tag < PAYLOAD_MAX_COLUMNS; tag++)
		if (is_needed(tag, columns[tag]))
			size += varint_size(tag) + varint_size(columns[tag]->len) +
			        columns[tag]->len;
	append_varint(layout->bytes, TABLES[table]);
	append_varint(layout->bytes, size);
	append_varint(layout->bytes, rows);
	for (unsigned tag = 0; tag < PAYLOAD_MAX_COLUMNS; tag++) {
		if (!is_needed(tag, columns[tag]))
			continue;
		append_varint(layout->bytes, tag);
		append_varint(layout->bytes, columns[tag]->len);
		g_string_append_len(layout->bytes, columns[tag]->str, (gssize)columns[tag]->len);
		if (columns[tag]->len >= MIN_SEPARATE_COLUMN_SIZE)
			layout->part_ends[layout->part_count++] = layout->bytes->len;
	}
}

static bool compress_parts(ZSTD_CCtx *compressor, const Layout *layout, ZSTD_outBuffer *out)
{
	ZSTD_inBuffer in = { .src = layout->bytes->str };

	ZSTD_CCtx_reset(compressor, ZSTD_reset_session_only);
	ZSTD_CCtx_setPledgedSrcSize(compressor, layout->bytes->len);
	for (size_t i = 0; i < layout->part_count && layout->part_ends[i] < layout->bytes->len;
	     i++) {
		in.size = layout->part_ends[i];
		if (ZSTD_compressStream2(compressor, out, &in, ZSTD_e_flush) != 0)
			return false;
	}
	in.size = layout->bytes->len;
	return ZSTD_compressStream2(compressor, out, &in, ZSTD_e_end) == 0;
}

GBytes *payload_make_block(Payload *payload, BlockHeader *header)
{
	size_t bound = payload_size_bound(payload);
	g_autoptr(GString) bytes = g_string_sized_new(bound);
	g_autofree uint8_t *block = g_malloc(bound);
	Layout layout = { .bytes = bytes };
	ZSTD_outBuffer out = { .dst = block, .size = bound, .pos = BLOCK_HEADER_SIZE };

	g_string_append_len(bytes, payload->messages->str, (gssize)payload->messages->len);
	for (unsigned table = 0; table < PAYLOAD_TABLE_COUNT; table++)
		if (payload->added.rows[table])
			lay_out_table(payload, table, &layout);
	if (bytes->len > TRACE_MAX_INFLATED_SIZE ||
	    !compress_parts(payload->compressor, &layout, &out) ||
	    out.pos - BLOCK_HEADER_SIZE > TRACE_MAX_STORED_SIZE)
		return NULL;
	header->inflated_size = bytes->len;
	header->stored_size = out.pos - BLOCK_HEADER_SIZE;
	block_seal(block, header);
	return g_bytes_new(block, out.pos);
}
