/*
 * Writes a slice: chosen records of segments that are being read, with only the modules, threads
 * and stacks that those need. Its memory is bounded by the size of a segment.
 */
#pragma once

#include <stdio.h>

#include "common/trace/copied_frames.h"

typedef struct TraceCopier TraceCopier;

typedef struct {
	uint64_t run_id; /* a new one, so that no reader takes the block for the recording's */
	TracePart part;
	int64_t from_ns; /* Unix time */
	int64_t to_ns;
} CopiedBlock;

typedef struct {
	StoredSample stored; /* of the source, whose thread and inventory give way to those below */
	uint64_t row;        /* its place among the samples of the recording's block */
	TraceThread thread;
	const TraceInventory *inventory; /* or NULL */
	const GArray *own_frames;        /* of FrameKey, in place of its stack; or NULL */
} CopiedSample;

/* The caller checks the stream for write errors. The last two are as in CopiedFrames. */
TraceCopier *trace_copier_new(FILE *out, TraceFunction (*name_own_frame)(void *, const FrameKey *),
                              void *context);
void trace_copier_free(TraceCopier *copier);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TraceCopier, trace_copier_free)

/* These two write nothing yet: a block that gets no record is left out. */
void trace_copier_begin_segment(TraceCopier *copier, const TraceSegment *source, TraceSlice slice);
void trace_copier_begin_block(TraceCopier *copier, const CopiedBlock *block);

/* After its records: has its time accounted for even so. Empty neighbours become one block. */
void trace_copier_keep_block(TraceCopier *copier);

void trace_copier_add_sample(TraceCopier *copier, const CopiedSample *copied);
void trace_copier_add_inventory(TraceCopier *copier, const TraceInventory *inventory);
void trace_copier_add_loss(TraceCopier *copier, const TraceLoss *loss);
void trace_copier_add_resident(TraceCopier *copier, const TraceResident *resident);
void trace_copier_add_note(TraceCopier *copier, const char *text);
void trace_copier_add_command_end(TraceCopier *copier);

/* One with kinds comes after the block's records, and keeps it. Others come at any time, as gaps.
 */
void trace_copier_add_left_out(TraceCopier *copier, const TraceLeftOut *left_out);

/* At any time. It joins the last block that has records, or else the first. */
void trace_copier_add_gap(TraceCopier *copier, const TraceGap *gap);

/* `slice` serves for gaps that have found no block. */
bool trace_copier_finish(TraceCopier *copier, TraceSlice slice, GError **error);
