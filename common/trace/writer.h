/* Turns samples into the blocks of a trace. Its memory is bounded by the size of a segment. */
#pragma once

#include "common/trace/writer_input.h"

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

/* The name is the kernel's short one. */
void trace_writer_add_resident(TraceWriter *writer, const TraceResident *resident);

/* Tells the segment that takes what is added next from all before it. Never 0. */
uint64_t trace_writer_segment_number(const TraceWriter *writer);

/* Gives it its number. Exactly as many samples as it has entries must follow. */
void trace_writer_begin_inventory(TraceWriter *writer, TraceInventory *inventory);

/* In stored bytes. A ring holds only a few. */
uint64_t trace_writer_max_segment_size(const TraceWriter *writer);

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
