/* What a trace's writer is given: its settings, samples, and ways to name frames. */
#pragma once

#include "common/elf/source_place.h"
#include "common/trace/block.h"
#include "common/trace/records.h"

enum {
	TRACE_MIN_SEGMENT_SIZE = 64 << 10,
	TRACE_MAX_NAME_SIZE = 16 << 10, /* longer names and paths are cut */
	TRACE_MAX_LABELS_SIZE = 16
	                        << 10, /* keys, values and 8 bytes a label; the rest is left out */
};

/*
 * The caller's own name for a frame. Equal keys must mean the same frame for the whole run. */
typedef struct {
	uint32_t module;  /* the caller's number for it */
	uint32_t kind;    /* a TraceFrameKind */
	uint64_t address; /* any number that tells the module's frames apart */
} FrameKey;

typedef struct {
	/* Passed to describe_module(). It starts as the key's, and may be changed. */
	uint32_t module;
	TraceFunction function;
	/* Native and kernel frames: bytes past function.start. Others: the line. */
	uint64_t position;
	/* Of a native frame, or NULL. Its first place gives `function` the name, file and line. */
	const SourceChain *source;
} FrameDescription;

typedef struct {
	SampleKind kind;
	int64_t time_ns; /* monotonic; samples may come slightly out of order */
	uint64_t weight;
	TraceThread thread;
	const FrameKey *frames; /* leaf first */
	size_t frame_count;
	uint32_t stack_id; /* saves work: a small number for these frames in this segment; or 0 */
	StackEnd end;
	bool unwound_in_kernel;
	Demand demand;
	Sleeps sleeps;
	WaitCause cause;
	uint32_t woken_tid; /* for SAMPLE_WAKER */
	uint64_t objects;   /* for SAMPLE_ALLOCATED and SAMPLE_HELD */
	uint32_t joined;    /* likewise: how many more samples than one it adds up */
	/* For SAMPLE_HELD, whose `time_ns` is that of its inventory. */
	const TraceInventory *inventory;
	int64_t born_ns; /* 0 if that was before the recording */
	/* For a slice, as in a StoredSample. */
	int64_t skipped;
	bool is_after_break;
	bool has_selected_owner;
} SampleToWrite;

typedef struct {
	const TraceOrigin *origin; /* must outlive the writer */
	/* In stored bytes, never passed. At least TRACE_MIN_SEGMENT_SIZE, or 0 for the default. */
	uint64_t max_segment_size;

	/*
	 * Asked once a segment for each frame and module in it. `out` starts with empty strings;
	 * what it points to has to last only until the next call of the same function.
	 */
	void (*describe_frame)(void *context, const FrameKey *key, FrameDescription *out);
	void (*describe_module)(void *context, uint32_t module, TraceModule *out);
	void *describe_context;

	/* Takes each finished block, header included. */
	void (*emit)(void *context, GBytes *block);
	void *emit_context;
} TraceWriterConfig;
