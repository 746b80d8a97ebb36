/*
 * Writes a pprof message in parts. Protobuf messages that follow each other read as one, with their
 * repeated fields joined, so the whole never has to be in memory.
 */
#pragma once

#include "converter/profile/pprof.pb-c.h"
#include "converter/streams/gzip_stream.h"

typedef struct {
	GzipStream *gzip;
	GByteArray *packed;
	GHashTable *string_indexes;
} PprofStream;

void pprof_stream_init(PprofStream *stream, FILE *out);

/* Ends the file. */
void pprof_stream_clear(PprofStream *stream);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PprofStream, pprof_stream_clear)

void pprof_stream_write(PprofStream *stream, const Pprof__Profile *part);

/* Appends one message to a repeated field, such as `sample`. */
#define pprof_stream_append(stream, field, message) \
	do { \
		Pprof__Profile part = PPROF__PROFILE__INIT; \
		typeof(message) only = (message); \
\
		part.n_##field = 1; \
		part.field = &only; \
		pprof_stream_write(stream, &part); \
	} while (0)

/* The index of the text's printable form, which is written to the string table if it is new. */
int64_t pprof_stream_string(PprofStream *stream, const char *text);
