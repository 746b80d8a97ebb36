/* Turns samples into the blocks of a trace. Its memory is bounded by the size of a segment. */
#pragma once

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
	uint32_t module; /* passed to describe_module(). It starts as the key's, and may be changed
	                  */
	TraceFunction function;
	uint64_t position; /* native and kernel frames: bytes past function.start. Others: the line
	                    */
} FrameDescription;

typedef struct {
	SampleKind kind;
	int64_t time_ns; /* monotonic; samples may come slightly out of order */
	uint64_t weight;
	TraceThread thread;
	const FrameKey *frames; /* leaf first */
	size_t frame_count;
	StackEnd end;
	bool unwound_in_kernel;
	Demand demand;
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

typedef struct TraceWriter TraceWriter;

/* Begins a run, with a random ID, at that monotonic time. */
TraceWriter *trace_writer_new(const TraceWriterConfig *config, int64_t now_ns);
void trace_writer_free(TraceWriter *writer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TraceWriter, trace_writer_free)

/* Begins the run at this later time instead, if nothing has been added to it. */
void trace_writer_delay_start(TraceWriter *writer, int64_t now_ns);

/* May emit a block, when enough has gathered. */
void trace_writer_add_sample(TraceWriter *writer, const SampleToWrite *sample);
void trace_writer_add_loss(TraceWriter *writer, const TraceLoss *loss);

/*
 * Tells the trace's readers what it lacks and why, in this segment and every later one. Gives false
 * if the text is among the latest notes already.
 */
bool trace_writer_add_note(TraceWriter *writer, const char *text);

/* Says that the command which the run began with has ended. Call it just before finishing. */
void trace_writer_add_command_end(TraceWriter *writer);

/* Emits a block, even an empty one, that covers the time up to `now_ns`. */
void trace_writer_flush(TraceWriter *writer, int64_t now_ns);

/* The same, and the next block begins a new segment. */
void trace_writer_end_segment(TraceWriter *writer, int64_t now_ns);

/* The same, and the block is marked as the last of the run. */
void trace_writer_finish(TraceWriter *writer, int64_t now_ns);
