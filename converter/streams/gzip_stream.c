#include "converter/streams/gzip_stream.h"

#include <zlib.h>

enum {
	BATCH_SIZE = 64 << 10,
	LEVEL = 4,
	GZIP_WINDOW_BITS = MAX_WBITS + 16,
};

struct GzipStream {
	FILE *out;
	z_stream zlib;
	GByteArray *batch; /* zlib is slow on a few bytes at a time */
};

GzipStream *gzip_stream_open(FILE *out)
{
	GzipStream *stream = g_new0(GzipStream, 1);

	stream->out = out;
	stream->batch = g_byte_array_new();
	if (deflateInit2(&stream->zlib, LEVEL, Z_DEFLATED, GZIP_WINDOW_BITS, MAX_MEM_LEVEL,
	                 Z_DEFAULT_STRATEGY) != Z_OK)
		g_error("out of memory");
	return stream;
}

static void compress_batch(GzipStream *stream, int flush)
{
	unsigned char compressed[BATCH_SIZE];

	stream->zlib.next_in = stream->batch->data;
	stream->zlib.avail_in = stream->batch->len;
	do {
		stream->zlib.next_out = compressed;
		stream->zlib.avail_out = sizeof compressed;
		deflate(&stream->zlib, flush);
		fwrite(compressed, 1, sizeof compressed - stream->zlib.avail_out, stream->out);
	} while (stream->zlib.avail_out == 0);
	g_byte_array_set_size(stream->batch, 0);
}

void gzip_stream_write(GzipStream *stream, const void *bytes, size_t size)
{
	g_byte_array_append(stream->batch, bytes, size);
	if (stream->batch->len >= BATCH_SIZE)
		compress_batch(stream, Z_NO_FLUSH);
}

void gzip_stream_close(GzipStream *stream)
{
	if (!stream)
		return;
	compress_batch(stream, Z_FINISH);
	deflateEnd(&stream->zlib);
	g_byte_array_unref(stream->batch);
	g_free(stream);
}
