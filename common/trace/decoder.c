#include "common/trace/decoder.h"

#include <zstd.h>

#include "common/trace/tables.h"

struct TraceDecoder {
	ZSTD_DCtx *decompressor;
	GString *inflated;
	TraceSegment *segment;
	uint64_t segment_inflated_size;

	/* Of the open block. */
	Cursor records;
	bool begins_segment;
	int64_t start_ns;
	int64_t end_ns;
};

TraceDecoder *trace_decoder_new(void)
{
	TraceDecoder *decoder = g_new(TraceDecoder, 1);

	*decoder =
		(TraceDecoder){ .decompressor = ZSTD_createDCtx(), .inflated = g_string_new(NULL) };
	return decoder;
}

void trace_decoder_free(TraceDecoder *decoder)
{
	if (!decoder)
		return;
	ZSTD_freeDCtx(decoder->decompressor);
	trace_segment_free(decoder->segment);
	g_string_free(decoder->inflated, TRUE);
	g_free(decoder);
}

static bool next_record(Cursor *records, uint64_t *kind, Cursor *record)
{
	*kind = cursor_uleb(records);
	*record = cursor_slice(records, cursor_uleb(records));
	return !records->failed;
}

static bool begin_segment(TraceDecoder *decoder)
{
	uint64_t kind;
	Cursor record;

	g_clear_pointer(&decoder->segment, trace_segment_free);
	decoder->segment_inflated_size = 0;
	if (!next_record(&decoder->records, &kind, &record) || kind != RECORD_SEGMENT)
		return false;
	decoder->segment = trace_segment_new(record);
	return decoder->segment;
}

bool trace_decoder_open(TraceDecoder *decoder, const BlockHeader *header, const void *payload,
                        int64_t *start_ns)
{
	g_string_set_size(decoder->inflated, header->inflated_size);
	if (ZSTD_decompressDCtx(decoder->decompressor, decoder->inflated->str,
	                        header->inflated_size, payload,
	                        header->stored_size) != header->inflated_size)
		return false;
	decoder->records = cursor_over(decoder->inflated->str, header->inflated_size);
	decoder->begins_segment = header->flags & BLOCK_FIRST_OF_SEGMENT;
	if (decoder->begins_segment && !begin_segment(decoder))
		return false;
	decoder->start_ns = decoder->begins_segment ? decoder->segment->start_ns : decoder->end_ns;
	decoder->end_ns = header->end_ns;
	decoder->segment_inflated_size += header->inflated_size;
	*start_ns = decoder->start_ns;
	return decoder->segment_inflated_size <= TRACE_MAX_SEGMENT_INFLATED_SIZE;
}

const TraceSegment *trace_decoder_segment(const TraceDecoder *decoder)
{
	return decoder->segment;
}

static bool visit_last_row(const RecordVisitor *visitor, RecordKind kind, const GArray *rows)
{
	if (visitor->row)
		visitor->row(visitor->context, kind, rows->len - 1);
	return true;
}

static bool visit_note(const RecordVisitor *visitor, Cursor record)
{
	const char *text = cursor_string(&record);

	if (!record.failed && visitor->note)
		visitor->note(visitor->context, text);
	return !record.failed;
}

static bool visit_slice_record(TraceSegment *segment, RecordKind kind, Cursor record,
                               const RecordVisitor *visitor)
{
	TracePart part;
	TraceGap gap;
	TraceLeftOut left_out;

	if (kind == RECORD_PART && trace_read_part(record, &part)) {
		if (visitor->part)
			visitor->part(visitor->context, &part);
	} else if (kind == RECORD_GAP && trace_segment_read_gap(segment, record, &gap)) {
		if (visitor->kept_gap)
			visitor->kept_gap(visitor->context, &gap);
	} else if (kind == RECORD_LEFT_OUT && trace_read_left_out(record, &left_out)) {
		if (visitor->left_out)
			visitor->left_out(visitor->context, &left_out);
	} else {
		return false;
	}
	return true;
}

static bool visit_record(TraceSegment *segment, uint64_t kind, Cursor record,
                         const RecordVisitor *visitor)
{
	TraceLoss loss;

	if (segment->slice.id && kind >= RECORD_PART && kind <= RECORD_LEFT_OUT)
		return visit_slice_record(segment, kind, record, visitor);
	switch (kind) {
	case RECORD_SEGMENT:
		return false;
	case RECORD_MODULE:
		return trace_segment_read_module(segment, record) &&
		       visit_last_row(visitor, kind, segment->modules);
	case RECORD_THREAD:
		return trace_segment_read_thread(segment, record) &&
		       visit_last_row(visitor, kind, segment->threads);
	case RECORD_INVENTORY:
		return trace_segment_read_inventory(segment, record) &&
		       visit_last_row(visitor, kind, segment->inventories);
	case RECORD_LOSS:
		if (!trace_segment_read_loss(segment, record, &loss))
			return false;
		if (visitor->loss)
			visitor->loss(visitor->context, &loss);
		return true;
	case RECORD_FUNCTIONS:
	case RECORD_SOURCES:
	case RECORD_FRAMES:
	case RECORD_NODES:
	case RECORD_SAMPLES:
	case RECORD_RESIDENT:
		return trace_table_read(segment, kind, record, visitor);
	case RECORD_NOTE:
		return visit_note(visitor, record);
	case RECORD_COMMAND_END:
		if (visitor->command_end)
			visitor->command_end(visitor->context);
		return true;
	default:
		if (visitor->unknown_record)
			visitor->unknown_record(visitor->context, kind, record.size);
		return true;
	}
}

bool trace_decoder_visit(TraceDecoder *decoder, const RecordVisitor *visitor)
{
	uint64_t kind;
	Cursor record;

	if (decoder->begins_segment && visitor->segment)
		visitor->segment(visitor->context, decoder->segment);
	while (cursor_remaining(&decoder->records))
		if (!next_record(&decoder->records, &kind, &record) ||
		    !visit_record(decoder->segment, kind, record, visitor))
			return false;
	if (visitor->covered)
		visitor->covered(visitor->context, decoder->start_ns, decoder->end_ns);
	return true;
}
