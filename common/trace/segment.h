/*
 * A segment as far as it has been read. Ids count from 1, and every reference in it has been
 * checked. Kinds, roles, rules and causes may have values that format.h does not know yet.
 */
#pragma once

#include "common/base/cursor.h"
#include "common/elf/source_place.h"
#include "common/trace/records.h"

typedef struct {
	uint32_t module;
	TraceFunction function;
} StoredFunction;

typedef struct {
	uint32_t function; /* 0 for the frame's own */
	uint32_t line;
	const char *file; /* empty for the function's */
} StoredSource;

typedef struct {
	uint32_t function;
	TraceFrameKind kind;
	uint64_t position;
	uint32_t first_source; /* the outermost */
	uint32_t source_count;
} StoredFrame;

typedef struct {
	uint32_t parent; /* 0 for a root */
	uint32_t frame;
	uint32_t depth;
	bool continues_chain;
} StoredNode;

typedef struct {
	SampleKind kind;
	int64_t time_ns; /* Unix time */
	int64_t weight;  /* above zero */
	uint32_t thread;
	uint32_t node; /* the leaf; 0 for an empty stack */
	StackEnd end;
	bool unwound_in_kernel;
	Demand demand;
	Sleeps sleeps;
	WaitCause cause;
	uint32_t woken_tid;
	int64_t objects;
	uint32_t joined;
	uint32_t inventory; /* 0 for none */
	int64_t born_ns;    /* Unix time; 0 for before the recording */

	/* In a slice. */
	int64_t skipped;     /* rows of the recording's block since the sample before; may be -1 */
	bool is_after_break; /* its thread may have slept more often than `sleeps` says */
	bool has_selected_owner; /* of a shadow: it was left out for its stack or state alone */
} StoredSample;

typedef struct {
	TraceOrigin origin;
	GBytes *opening; /* its record less the start, so the same for most segments of a run */
	bool declares_metrics; /* if not, its origin has those of metrics.h */
	bool records_waits;
	bool labels_threads; /* so its samples may have any label */
	int64_t start_ns;    /* Unix time */
	int64_t start_monotonic_ns;
	uint32_t time_unit_ns;
	TraceSlice slice;

	/* By id, so each has an unused element 0. */
	GArray *modules;     /* of TraceModule */
	GArray *threads;     /* of TraceThread */
	GArray *functions;   /* of StoredFunction */
	GArray *sources;     /* of StoredSource */
	GArray *frames;      /* of StoredFrame */
	GArray *nodes;       /* of StoredNode */
	GArray *inventories; /* of TraceInventory */

	/* What a 0 in a column refers to next. */
	uint32_t claimed_functions;
	uint32_t claimed_frames;
	uint32_t claimed_nodes;
	uint32_t claimed_sources;  /* by the frames so far */
	GArray *thread_times;      /* of uint64_t by thread: its last sample's time, in units */
	size_t load_segment_count; /* of all modules */
	size_t thread_label_count;
	GStringChunk *texts;
	GPtrArray *allocations;
} TraceSegment;

/* Reads a RECORD_SEGMENT. It gives NULL, and the others false, if the record is malformed. */
TraceSegment *trace_segment_new(Cursor record);
void trace_segment_free(TraceSegment *segment);

bool trace_segment_read_module(TraceSegment *segment, Cursor record);
bool trace_segment_read_thread(TraceSegment *segment, Cursor record);
bool trace_segment_read_inventory(TraceSegment *segment, Cursor record);
bool trace_segment_read_loss(TraceSegment *segment, Cursor record, TraceLoss *loss);
bool trace_segment_read_gap(TraceSegment *segment, Cursor record, TraceGap *gap);
bool trace_read_part(Cursor record, TracePart *part);
bool trace_read_left_out(Cursor record, TraceLeftOut *left_out);

/* The frame's sources count from 0, the outermost. */
SourcePlace trace_segment_source_place(const TraceSegment *segment, const StoredFrame *frame,
                                       uint32_t index);

/* The Unix time that lies `offset_ns` after the start, unless it is before 1970 or out of range. */
static inline bool trace_segment_time(const TraceSegment *segment, int64_t offset_ns, int64_t *ns)
{
	return !__builtin_add_overflow(segment->start_ns, offset_ns, ns) && *ns >= 0;
}
