#include "converter/import/perf/data/stream.h"

#include <zstd.h>

enum {
	BUFFER_SIZE = 256 << 10, /* a record has less than 64 KiB */
	MAX_RECORD_TYPE = 255,
	/* Stack copies of 64 KiB that are mostly zeros shrink by less than a thousand times. */
	MAX_EXPANSION = 4096,
	FREE_EXPANSION = 64 << 20,
};

typedef struct {
	uint8_t bytes[BUFFER_SIZE];
	size_t start;
	size_t end;
} Buffer;

struct PerfStream {
	const ByteSource *source;
	StreamState state;
	uint64_t offset;      /* of the next byte of `stored` */
	uint64_t last_offset; /* of the last record */
	uint64_t end_offset;
	uint64_t to_skip;
	Buffer stored;

	/* All compressed records are pieces of one frame, and what they hold can straddle them. */
	ZSTD_DStream *decoder;
	ZSTD_inBuffer piece;
	bool may_hold_more;
	uint64_t unpacked_bytes;
	Buffer unpacked;
};

PerfStream *perf_stream_new(const ByteSource *source, const PerfHeader *header)
{
	PerfStream *stream = g_new0(PerfStream, 1);

	stream->source = source;
	stream->to_skip = header->data_offset;
	if (__builtin_add_overflow(header->data_offset, header->data_size, &stream->end_offset))
		stream->end_offset = UINT64_MAX;
	return stream;
}

void perf_stream_free(PerfStream *stream)
{
	if (!stream)
		return;
	ZSTD_freeDStream(stream->decoder);
	g_free(stream);
}

static size_t held(const Buffer *buffer)
{
	return buffer->end - buffer->start;
}

static void make_room(Buffer *buffer)
{
	memmove(buffer->bytes, buffer->bytes + buffer->start, held(buffer));
	buffer->end -= buffer->start;
	buffer->start = 0;
}

/* False if the buffer has no whole record, or holds something else. */
static bool take_record(PerfStream *stream, Buffer *buffer, PerfRecord *record)
{
	Cursor bytes = cursor_over(buffer->bytes + buffer->start, held(buffer));

	record->type = cursor_u32(&bytes);
	record->misc = cursor_u16(&bytes);
	uint16_t size = cursor_u16(&bytes);
	if (!bytes.failed &&
	    (size < bytes.position || !record->type || record->type > MAX_RECORD_TYPE)) {
		stream->state = STREAM_DAMAGED;
		return false;
	}
	record->body = cursor_slice(&bytes, size - bytes.position);
	if (!bytes.failed)
		buffer->start += size;
	return !bytes.failed;
}

static bool next_unpacked(PerfStream *stream, PerfRecord *record)
{
	Buffer *buffer = &stream->unpacked;

	while (!take_record(stream, buffer, record)) {
		if (stream->state || !stream->may_hold_more)
			return false;
		make_room(buffer);
		ZSTD_outBuffer out = { buffer->bytes, BUFFER_SIZE, buffer->end };

		if (ZSTD_isError(ZSTD_decompressStream(stream->decoder, &out, &stream->piece)))
			stream->state = STREAM_DAMAGED;
		stream->unpacked_bytes += out.pos - buffer->end;
		if (stream->unpacked_bytes > FREE_EXPANSION + stream->offset * MAX_EXPANSION)
			stream->state = STREAM_EXPANDS_TOO_MUCH;
		buffer->end = out.pos;
		stream->may_hold_more =
			stream->piece.pos < stream->piece.size || out.pos == out.size;
	}
	return true;
}

static bool read_more(PerfStream *stream, GError **error)
{
	Buffer *buffer = &stream->stored;

	make_room(buffer);
	ssize_t count = stream->source->read(stream->source->context, buffer->bytes + buffer->end,
	                                     BUFFER_SIZE - buffer->end, error);
	buffer->end += MAX(count, 0);
	return count > 0;
}

static bool is_at(const PerfStream *stream, const char *text)
{
	const Buffer *buffer = &stream->stored;

	return held(buffer) >= strlen(text) &&
	       !memcmp(buffer->bytes + buffer->start, text, strlen(text));
}

static bool next_stored(PerfStream *stream, PerfRecord *record, GError **error)
{
	Buffer *buffer = &stream->stored;

	do {
		size_t skipped = MIN(stream->to_skip, held(buffer));

		buffer->start += skipped;
		stream->to_skip -= skipped;
		stream->last_offset = stream->offset += skipped;
		/* With 2>&1, perf's last words follow the records of a pipe. */
		if (stream->offset >= stream->end_offset || is_at(stream, "[ perf r"))
			return false;
		if (is_at(stream, PERF_MAGIC)) {
			stream->state = STREAM_JOINED;
			return false;
		}
		if (take_record(stream, buffer, record)) {
			stream->offset += sizeof(struct perf_event_header) + record->body.size;
			return true;
		}
	} while (!stream->state && read_more(stream, error));
	if (!stream->state && (held(buffer) || stream->to_skip || stream->end_offset != UINT64_MAX))
		stream->state = STREAM_CUT_SHORT;
	return false;
}

bool perf_stream_next(PerfStream *stream, PerfRecord *record, GError **error)
{
	while (!stream->state) {
		if (next_unpacked(stream, record))
			return true;
		if (stream->state || !next_stored(stream, record, error))
			break;
		Cursor body = record->body;

		if (record->type == PERF_TRACING_DATA)
			stream->to_skip = cursor_u32(&body);
		if (record->type == PERF_AUXTRACE)
			stream->to_skip = cursor_u64(&body);
		if (record->type != PERF_COMPRESSED && record->type != PERF_COMPRESSED2)
			return true;
		if (record->type == PERF_COMPRESSED2)
			body = cursor_slice(&body, cursor_u64(&body));
		if (!stream->decoder)
			stream->decoder = ZSTD_createDStream();
		if (body.failed)
			stream->state = STREAM_DAMAGED;
		stream->piece = (ZSTD_inBuffer){ body.data, body.size, 0 };
		stream->may_hold_more = true;
	}
	if (!stream->state && held(&stream->unpacked))
		stream->state = STREAM_CUT_SHORT;
	return false;
}

StreamState perf_stream_state(const PerfStream *stream)
{
	return stream->state;
}

uint64_t perf_stream_offset(const PerfStream *stream)
{
	return stream->last_offset;
}
