/* Describes the frames of a segment that was read to an encoder, as they were described before. */
#pragma once

#include "common/trace/segment.h"
#include "common/trace/writer_input.h"

typedef struct {
	const TraceSegment *source;

	/* For keys of the module 0, which are the caller's own. May be NULL if there are none. */
	TraceFunction (*name_own_frame)(void *context, const FrameKey *key);
	void *context;

	GArray *keys; /* of FrameKey */
	SourceChain *chain;
} CopiedFrames;

void copied_frames_init(CopiedFrames *frames);
void copied_frames_clear(CopiedFrames *frames);

/* The stack that ends at the node, leaf first. It lasts until the next call. */
const GArray *copied_frames_list(CopiedFrames *frames, uint32_t node);

/* For a TraceWriterConfig whose context is a CopiedFrames. */
void copied_frames_describe(void *context, const FrameKey *key, FrameDescription *out);
void copied_frames_describe_module(void *frames, uint32_t module, TraceModule *out);
