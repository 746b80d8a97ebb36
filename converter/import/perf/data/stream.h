/* The records of a perf.data file in the order they are stored, with compressed ones unpacked. */
#pragma once

#include "common/base/byte_source.h"
#include "converter/import/perf/data/header.h"

typedef enum {
	STREAM_SOUND,
	STREAM_CUT_SHORT,
	STREAM_DAMAGED,
	STREAM_EXPANDS_TOO_MUCH,
	STREAM_JOINED, /* to another recording */
} StreamState;

typedef struct PerfStream PerfStream;

/* The source is at the file's first byte. */
PerfStream *perf_stream_new(const ByteSource *source, const PerfHeader *header);
void perf_stream_free(PerfStream *stream);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PerfStream, perf_stream_free)

/* The record is valid until the next call. At the end it gives false, with or without an error. */
bool perf_stream_next(PerfStream *stream, PerfRecord *record, GError **error);

StreamState perf_stream_state(const PerfStream *stream);

/* Where in the file the last record, or the one that holds it, begins. */
uint64_t perf_stream_offset(const PerfStream *stream);
