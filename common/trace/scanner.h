/* Finds the intact blocks in a stream of bytes, without inflating them. */
#pragma once

#include "common/base/byte_source.h"
#include "common/trace/block.h"

typedef struct {
	const uint8_t *bytes; /* header and payload, until the next call. NULL at the end */
	BlockHeader header;
	uint64_t offset; /* of the block, or the input's size at the end */
	bool open_ended; /* as the last file header said */

	/* The unusable bytes just before. */
	uint64_t skipped_offset;
	uint64_t skipped_size;
	bool skipped_is_cut; /* they begin well, and the input ends too soon */
} ScannedBlock;

typedef struct TraceScanner TraceScanner;

TraceScanner *trace_scanner_new(const ByteSource *source);
void trace_scanner_free(TraceScanner *scanner);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TraceScanner, trace_scanner_free)

/*
 * Never waits for more input than the block needs. Fails if the source does, on a newer version,
 * and on an input that is no trace.
 */
bool trace_scanner_next(TraceScanner *scanner, ScannedBlock *block, GError **error);

/* Whether an input that begins like this is a trace, perhaps with no file header or a bad one. */
bool trace_recognizes(const uint8_t *start, size_t size);
