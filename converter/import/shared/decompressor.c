#include "converter/import/shared/decompressor.h"

#include <zlib.h>
#include <zstd.h>

#include "common/base/cursor.h"
#include "common/base/error.h"
#include "common/base/units.h"

enum {
	PACKED_SIZE = 64 << 10,
	/* Content past FREE_SIZE may be at most MAX_RATIO times the bytes that it came from. */
	FREE_SIZE = 128 << 20,
	MAX_RATIO = 1000,
	GZIP_MAGIC = 0x088b1f,
	GZIP_ONLY = 16, /* added to zlib's window bits */
};

struct Decompressor {
	ByteSource source;
	ZSTD_DStream *zstd; /* NULL for gzip */
	z_stream gzip;
	ZSTD_inBuffer packed; /* over `buffer` */
	uint64_t consumed;
	uint64_t produced;
	bool is_between_frames;
	char *damage;
	uint8_t buffer[PACKED_SIZE];
};

Decompressor *decompressor_new(const uint8_t *start, size_t size, ByteSource rest)
{
	Cursor cursor = cursor_over(start, size);
	uint32_t magic = cursor_u32(&cursor);
	bool is_zstd = magic == ZSTD_MAGICNUMBER ||
	               (magic & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START;

	if (!is_zstd && (magic & 0xffffff) != GZIP_MAGIC)
		return NULL;
	Decompressor *decompressor = g_new0(Decompressor, 1);
	g_assert(size <= PACKED_SIZE);
	memcpy(decompressor->buffer, start, size);
	decompressor->packed = (ZSTD_inBuffer){ decompressor->buffer, size, 0 };
	decompressor->source = rest;
	if (is_zstd ? !(decompressor->zstd = ZSTD_createDStream())
	            : inflateInit2(&decompressor->gzip, MAX_WBITS + GZIP_ONLY) != Z_OK)
		g_error("out of memory");
	return decompressor;
}

void decompressor_free(Decompressor *decompressor)
{
	if (!decompressor)
		return;
	if (decompressor->zstd)
		ZSTD_freeDStream(decompressor->zstd);
	else
		inflateEnd(&decompressor->gzip);
	g_free(decompressor->damage);
	g_free(decompressor);
}

/* The two steps give what is wrong with the stream, or NULL. */
static const char *step_zstd(Decompressor *decompressor, ZSTD_outBuffer *content)
{
	size_t result = ZSTD_decompressStream(decompressor->zstd, content, &decompressor->packed);

	decompressor->is_between_frames = result == 0;
	return ZSTD_isError(result) ? ZSTD_getErrorName(result) : NULL;
}

static const char *step_gzip(Decompressor *decompressor, ZSTD_outBuffer *content)
{
	z_stream *stream = &decompressor->gzip;
	ZSTD_inBuffer *packed = &decompressor->packed;

	if (decompressor->is_between_frames)
		inflateReset(stream);
	stream->next_in = decompressor->buffer + packed->pos;
	stream->avail_in = packed->size - packed->pos;
	stream->next_out = content->dst;
	stream->avail_out = content->size;
	int result = inflate(stream, Z_NO_FLUSH);
	packed->pos = packed->size - stream->avail_in;
	content->pos = content->size - stream->avail_out;
	decompressor->is_between_frames = result == Z_STREAM_END;
	if (result == Z_OK || result == Z_STREAM_END || result == Z_BUF_ERROR)
		return NULL;
	return stream->msg ? stream->msg : zError(result);
}

static const char *method(const Decompressor *decompressor)
{
	return decompressor->zstd ? "zstd" : "gzip";
}

static void step(Decompressor *decompressor, ZSTD_outBuffer *content)
{
	ZSTD_inBuffer *packed = &decompressor->packed;
	size_t before = packed->pos;
	const char *problem = decompressor->zstd ? step_zstd(decompressor, content)
	                                         : step_gzip(decompressor, content);

	decompressor->consumed += packed->pos - before;
	decompressor->produced += content->pos;
	if (!problem && !packed->size && !content->pos && !decompressor->is_between_frames)
		problem = "it is cut short";
	if (problem)
		decompressor->damage = g_strdup_printf(
			"%s: the %s stream breaks at byte %s (%s), after %s of content",
			decompressor->source.name, method(decompressor),
			format_count(decompressor->consumed).text, problem,
			format_size(decompressor->produced).text);
}

ssize_t decompressor_read(Decompressor *decompressor, void *buffer, size_t size, GError **error)
{
	ZSTD_outBuffer content = { buffer, MIN(size, FREE_SIZE), 0 };
	ZSTD_inBuffer *packed = &decompressor->packed;
	const ByteSource *source = &decompressor->source;

	while (size && !content.pos && !decompressor->damage) {
		if (packed->pos == packed->size) {
			ssize_t count = source->read(source->context, decompressor->buffer,
			                             PACKED_SIZE, error);

			if (count < 0 || (count == 0 && decompressor->is_between_frames))
				return count;
			*packed = (ZSTD_inBuffer){ decompressor->buffer, count, 0 };
		}
		step(decompressor, &content);
	}
	if (decompressor->produced > FREE_SIZE &&
	    decompressor->produced / MAX_RATIO > decompressor->consumed) {
		g_set_error(error, STACKTAP_ERROR, ERROR_LIMIT,
		            "%s expands more than %s times, which is the limit past %s; if you "
		            "trust it, pipe it through %s -dc",
		            source->name, format_count(MAX_RATIO).text, format_size(FREE_SIZE).text,
		            method(decompressor));
		return -1;
	}
	return (ssize_t)content.pos;
}

const char *decompressor_damage(const Decompressor *decompressor)
{
	return decompressor->damage;
}
