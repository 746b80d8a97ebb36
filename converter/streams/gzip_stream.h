/* Compresses to a file as the bytes come. Write errors stay on the FILE for its owner to check. */
#pragma once

#include <glib.h>
#include <stdio.h>

typedef struct GzipStream GzipStream;

GzipStream *gzip_stream_open(FILE *out);
void gzip_stream_write(GzipStream *stream, const void *bytes, size_t size);

/* Writes the rest and frees the stream. */
void gzip_stream_close(GzipStream *stream);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GzipStream, gzip_stream_close)
