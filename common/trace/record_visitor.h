/* Takes a segment's records as they are decoded. */
#pragma once

#include "common/trace/segment.h"

/* Any of the functions may be NULL. */
typedef struct {
	void *context;
	/* The segment stays valid, and grows, until the next one. */
	void (*segment)(void *context, const TraceSegment *segment);
	/*
	 * The segment has gained a module, a thread, an inventory or a row of one of its tables.
	 */
	void (*row)(void *context, RecordKind kind, uint32_t id);
	void (*sample)(void *context, const StoredSample *sample);
	void (*loss)(void *context, const TraceLoss *loss);
	void (*resident)(void *context, const TraceResident *resident);
	void (*note)(void *context, const char *text);
	void (*command_end)(void *context);
	/* Of a slice. The first comes before the block's other records. */
	void (*part)(void *context, const TracePart *part);
	void (*kept_gap)(void *context, const TraceGap *gap);
	void (*left_out)(void *context, const TraceLeftOut *left_out);
	/* After a block's records: the Unix time that it accounts for. */
	void (*covered)(void *context, int64_t from_ns, int64_t to_ns);
	void (*unknown_record)(void *context, uint64_t kind, size_t size);
	void (*unknown_column)(void *context, RecordKind table, uint64_t tag, size_t size);
} RecordVisitor;
