#include "converter/import/stk/index/index.h"

#include <zlib.h>

#include "common/trace/block.h"

/* The last byte is the version. Raise it when the importer draws anything new from a trace. */
#define INDEX_MAGIC "\x89STKIDX\x01"

enum { WORD_SIZE = sizeof(uint64_t) };

static const size_t ROW_SIZES[INDEX_TABLE_COUNT] = {
	[INDEX_SEGMENTS] = sizeof(IndexSegment),  [INDEX_UNITS] = sizeof(IndexUnit),
	[INDEX_LOSSES] = sizeof(IndexLoss),       [INDEX_NOTES] = sizeof(IndexText),
	[INDEX_RESIDENT] = sizeof(IndexResident), [INDEX_INVENTORIES] = sizeof(IndexInventory),
};

static void part_free(void *data)
{
	IndexPart *part = data;

	trace_segment_free(part->segment);
	g_string_free(part->texts, TRUE);
	for (IndexTable table = 0; table < INDEX_TABLE_COUNT; table++)
		g_array_unref(part->tables[table]);
	g_free(part);
}

TraceIndex *trace_index_new(void)
{
	TraceIndex index = { .parts = g_ptr_array_new_with_free_func(part_free) };

	return g_memdup2(&index, sizeof index);
}

void trace_index_free(TraceIndex *index)
{
	if (index)
		g_ptr_array_unref(index->parts);
	g_free(index);
}

IndexPart *trace_index_add_part(TraceIndex *index, Cursor opening)
{
	TraceSegment *segment =
		index->parts->len < INDEX_MAX_PARTS ? trace_segment_new(opening) : NULL;

	/* A slice has records that an index cannot stand for. */
	if (!segment || segment->slice.id) {
		trace_segment_free(segment);
		return NULL;
	}
	IndexPart *part = g_new(IndexPart, 1);

	*part = (IndexPart){ .segment = segment, .texts = g_string_new(NULL) };
	for (IndexTable table = 0; table < INDEX_TABLE_COUNT; table++)
		part->tables[table] = g_array_new(FALSE, FALSE, ROW_SIZES[table]);
	g_ptr_array_add(index->parts, part);
	return part;
}

static void put_word(GByteArray *out, uint64_t value)
{
	uint64_t little_endian = htole64(value);

	g_byte_array_append(out, (const uint8_t *)&little_endian, WORD_SIZE);
}

static void put_bytes(GByteArray *out, const void *bytes, size_t size)
{
	put_word(out, size);
	g_byte_array_append(out, bytes, size);
}

static void put_part(GByteArray *out, const IndexPart *part)
{
	GBytes *opening = part->segment->opening;

	put_bytes(out, g_bytes_get_data(opening, NULL), g_bytes_get_size(opening));
	put_bytes(out, part->texts->str, part->texts->len);
	for (IndexTable table = 0; table < INDEX_TABLE_COUNT; table++) {
		const GArray *rows = part->tables[table];
		size_t size = rows->len * ROW_SIZES[table];

		put_word(out, size);
		for (size_t i = 0; i < size / WORD_SIZE; i++)
			put_word(out, ((const uint64_t *)rows->data)[i]);
	}
}

GBytes *trace_index_encode(const TraceIndex *index)
{
	GByteArray *out = g_byte_array_new();

	g_byte_array_append(out, (const uint8_t *)INDEX_MAGIC, WORD_SIZE);
	put_word(out, index->run_id);
	put_word(out, index->size);
	put_word(out, index->crc);
	put_word(out, index->modified_ns);
	for (guint i = 0; i < index->parts->len; i++)
		put_part(out, index->parts->pdata[i]);
	put_word(out, crc32(0, out->data, out->len));
	return g_byte_array_free_to_bytes(out);
}

static Cursor take_bytes(Cursor *in)
{
	return cursor_slice(in, cursor_u64(in));
}

static bool take_table(Cursor *in, GArray *rows, size_t row_size)
{
	Cursor words = take_bytes(in);
	uint64_t all = 0;

	if (words.size % row_size)
		return false;
	g_array_set_size(rows, words.size / row_size);
	for (size_t i = 0; i < words.size / WORD_SIZE; i++)
		all |= ((uint64_t *)rows->data)[i] = cursor_u64(&words);
	return all <= INT64_MAX;
}

static bool take_part(Cursor *in, TraceIndex *index)
{
	IndexPart *part = trace_index_add_part(index, take_bytes(in));
	Cursor texts = take_bytes(in);

	if (!part || in->failed)
		return false;
	g_string_append_len(part->texts, (const char *)texts.data, (gssize)texts.size);
	for (IndexTable table = 0; table < INDEX_TABLE_COUNT; table++)
		if (!take_table(in, part->tables[table], ROW_SIZES[table]))
			return false;
	INDEX_FOR_EACH (IndexResident, row, part, INDEX_RESIDENT)
		if (row->kib > INT64_MAX >> 10)
			return false;
	return !in->failed && part->tables[INDEX_SEGMENTS]->len;
}

/* The segments fill the bytes, so the work that they cause follows the size of the trace. */
static bool segments_fit(const TraceIndex *index)
{
	int64_t offset = TRACE_FILE_HEADER_SIZE;

	for (guint i = 0; i < index->parts->len; i++) {
		const IndexPart *part = index->parts->pdata[i];

		INDEX_FOR_EACH (IndexSegment, row, part, INDEX_SEGMENTS)
			if (row->offset != offset || row->last_sequence < row->first_sequence ||
			    row->last_sequence - row->first_sequence >=
			            row->size / BLOCK_HEADER_SIZE ||
			    __builtin_add_overflow(offset, row->size, &offset))
				return false;
	}
	return index->parts->len && offset == index->size;
}

TraceIndex *trace_index_decode(Cursor bytes)
{
	g_autoptr(TraceIndex) index = trace_index_new();
	Cursor in = cursor_slice(&bytes, bytes.size - WORD_SIZE);
	const void *magic = cursor_bytes(&in, WORD_SIZE);

	if (!magic || memcmp(magic, INDEX_MAGIC, WORD_SIZE) != 0 ||
	    cursor_u64(&bytes) != crc32(0, in.data, in.size))
		return NULL;
	index->run_id = cursor_u64(&in);
	index->size = (int64_t)cursor_u64(&in);
	index->crc = cursor_u64(&in);
	index->modified_ns = (int64_t)cursor_u64(&in);
	while (cursor_remaining(&in))
		if (!take_part(&in, index))
			return NULL;
	return segments_fit(index) ? g_steal_pointer(&index) : NULL;
}
