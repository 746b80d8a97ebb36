/*
 * A block of the source stays one block, since sizes and names hold from a block's end or start. It
 * is split only for room or for a finer unit of time, and its later pieces then take no time.
 */
#include "common/trace/copier.h"

#include "common/base/error.h"
#include "common/base/interner.h"
#include "common/trace/block_counts.h"
#include "common/trace/encoder.h"
#include "common/trace/slice_records.h"

enum {
	FULL_BLOCK_SIZE = 256 << 10, /* before compression */
	FULL_SEGMENT_SIZE = TRACE_MAX_SEGMENT_INFLATED_SIZE - 2 * TRACE_MAX_INFLATED_SIZE,
};

struct TraceCopier {
	FILE *out;
	Payload payload;
	CopiedFrames frames;
	TraceWriterConfig config;
	TraceOrigin origin;
	Interner runs;
	GArray *sequences;   /* of uint64_t by run: that of its next block */
	GPtrArray *waiting;  /* of GBytes: packed gaps from before the first block */
	bool has_overflowed; /* a block has passed the format's limits */

	/* What is being read. */
	TraceSlice slice;
	CopiedBlock next;
	bool is_new_segment;
	bool is_new_block;

	/* What is being written. */
	SegmentEncoder *encoder; /* NULL before the first block */
	SegmentOpening opening;
	uint64_t segment_size;
	CopiedBlock block;
	BlockHeader header;
	uint64_t next_row;
	size_t bare_size; /* of the payload, while it has no records of the source */
	TraceLeftOut left_out;
};

static void write_bytes(TraceCopier *copier, GBytes *taken)
{
	g_autoptr(GBytes) bytes = taken;

	fwrite(g_bytes_get_data(bytes, NULL), 1, g_bytes_get_size(bytes), copier->out);
}

TraceCopier *trace_copier_new(FILE *out, TraceFunction (*name_own_frame)(void *, const FrameKey *),
                              void *context)
{
	TraceCopier *copier = g_new(TraceCopier, 1);

	*copier = (TraceCopier){
		.out = out,
		.config = { .origin = &copier->origin,
		            .describe_frame = copied_frames_describe,
		            .describe_module = copied_frames_describe_module,
		            .describe_context = &copier->frames },
		.sequences = g_array_new(FALSE, TRUE, sizeof(uint64_t)),
		.waiting = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref),
	};
	payload_init(&copier->payload);
	copied_frames_init(&copier->frames);
	copier->frames.name_own_frame = name_own_frame;
	copier->frames.context = context;
	interner_init(&copier->runs, sizeof(uint64_t));
	write_bytes(copier, trace_open_ended_file_header());
	return copier;
}

void trace_copier_free(TraceCopier *copier)
{
	if (!copier)
		return;
	segment_encoder_free(copier->encoder);
	payload_clear(&copier->payload);
	copied_frames_clear(&copier->frames);
	interner_clear(&copier->runs);
	g_array_unref(copier->sequences);
	g_ptr_array_unref(copier->waiting);
	g_free(copier);
}

void trace_copier_begin_segment(TraceCopier *copier, const TraceSegment *source, TraceSlice slice)
{
	copier->frames.source = source;
	copier->slice = slice;
	copier->is_new_segment = true;
}

void trace_copier_begin_block(TraceCopier *copier, const CopiedBlock *block)
{
	copier->next = *block;
	copier->is_new_block = true;
}

static void emit_block(TraceCopier *copier)
{
	BlockHeader *header = &copier->header;

	if (!copier->encoder)
		return;
	uint32_t run = interner_add(&copier->runs, &copier->block.run_id, NULL);

	payload_add_left_out(&copier->payload, &copier->left_out);
	copier->left_out = (TraceLeftOut){ 0 };
	g_array_set_size(copier->sequences, copier->runs.count + 1);
	header->version = TRACE_VERSION;
	header->run_id = copier->block.run_id;
	header->sequence = g_array_index(copier->sequences, uint64_t, run)++;
	header->end_ns = copier->block.to_ns;
	GBytes *block = payload_make_block(&copier->payload, header);

	if (block)
		write_bytes(copier, block);
	copier->has_overflowed |= !block;
	copier->segment_size += header->inflated_size;
	*header = (BlockHeader){ 0 };
	payload_rewind(&copier->payload, &(PayloadMark){ 0 });
}

static void open_segment(TraceCopier *copier, int64_t start_ns, bool counts_nanoseconds)
{
	const TraceSegment *source = copier->frames.source;
	int64_t offset_ns = start_ns - source->start_ns;

	copier->origin = source->origin;
	if (!source->declares_metrics)
		copier->origin.metric_count = 0;
	copier->opening = (SegmentOpening){
		.start_ns = start_ns,
		.start_unix_ns = start_ns,
		.start_monotonic_ns = (int64_t)((uint64_t)source->start_monotonic_ns + offset_ns),
		.time_unit_ns = counts_nanoseconds || offset_ns % source->time_unit_ns
		                        ? 1
		                        : source->time_unit_ns,
		.records_waits = source->records_waits,
		.labels_threads = source->labels_threads,
		.slice = copier->slice,
	};
	segment_encoder_free(copier->encoder);
	copier->encoder = segment_encoder_new(&copier->config, &copier->payload, &copier->opening);
	copier->header.flags = BLOCK_FIRST_OF_SEGMENT;
	copier->segment_size = 0;
	copier->is_new_segment = false;
}

static void open_block(TraceCopier *copier)
{
	payload_add_part(&copier->payload, &copier->block.part);
	copier->next_row = 0;
	copier->bare_size = copier->payload.added.size;
}

static bool block_is_full(const TraceCopier *copier)
{
	return copier->payload.added.size >= FULL_BLOCK_SIZE;
}

static void add_packed_gap(TraceCopier *copier, GBytes *gap)
{
	if (block_is_full(copier)) {
		emit_block(copier);
		open_block(copier);
	}
	payload_add_record(&copier->payload, RECORD_GAP, g_bytes_get_data(gap, NULL),
	                   g_bytes_get_size(gap));
}

/* Leaves a piece of the block that is being read open, with room for one more record. */
static void make_room(TraceCopier *copier, bool needs_nanoseconds)
{
	int64_t start_ns = copier->is_new_block ? copier->next.from_ns : copier->next.to_ns;
	bool needs_segment = copier->is_new_segment || needs_nanoseconds ||
	                     copier->next.run_id != copier->block.run_id ||
	                     start_ns != copier->block.to_ns ||
	                     copier->segment_size >= FULL_SEGMENT_SIZE ||
	                     segment_encoder_is_full(copier->encoder);

	if (!needs_segment && !copier->is_new_block && !block_is_full(copier))
		return;
	emit_block(copier);
	if (needs_segment)
		open_segment(copier, start_ns, needs_nanoseconds);
	copier->block = copier->next;
	copier->is_new_block = false;
	open_block(copier);
	for (guint i = 0; i < copier->waiting->len; i++)
		add_packed_gap(copier, copier->waiting->pdata[i]);
	g_ptr_array_set_size(copier->waiting, 0);
}

/* Whether the block that is open has only time to tell, and the next goes on from it. */
static bool can_extend(const TraceCopier *copier)
{
	const CopiedBlock *open = &copier->block, *next = &copier->next;

	return copier->is_new_block && !copier->is_new_segment &&
	       copier->payload.added.size == copier->bare_size && open->run_id == next->run_id &&
	       !open->part.is_untimed && !next->part.is_untimed && open->from_ns <= next->from_ns &&
	       next->from_ns <= open->to_ns && open->to_ns <= next->to_ns;
}

void trace_copier_keep_block(TraceCopier *copier)
{
	if (can_extend(copier))
		copier->block.to_ns = copier->next.to_ns;
	else
		make_room(copier, false);
}

static bool fits_unit(const TraceCopier *copier, int64_t time_ns)
{
	return (time_ns - copier->opening.start_ns) % copier->opening.time_unit_ns == 0;
}

void trace_copier_add_sample(TraceCopier *copier, const CopiedSample *copied)
{
	const StoredSample *stored = &copied->stored;
	const GArray *frames =
		copied->own_frames ?: copied_frames_list(&copier->frames, stored->node);

	make_room(copier, false);
	if (!fits_unit(copier, stored->time_ns))
		make_room(copier, true);
	SampleToWrite sample = {
		.kind = stored->kind,
		.time_ns = stored->time_ns,
		.weight = stored->weight,
		.thread = copied->thread,
		.frames = (const FrameKey *)frames->data,
		.frame_count = frames->len,
		.stack_id = copied->own_frames ? 0 : stored->node,
		.end = stored->end,
		.unwound_in_kernel = stored->unwound_in_kernel,
		.demand = stored->demand,
		.sleeps = stored->sleeps,
		.cause = stored->cause,
		.woken_tid = stored->woken_tid,
		.objects = stored->objects,
		.joined = stored->joined,
		.inventory = copied->inventory,
		.born_ns = stored->born_ns,
		.skipped = (int64_t)(copied->row - copier->next_row),
		.is_after_break = stored->is_after_break,
		.has_selected_owner = stored->has_selected_owner,
	};

	copier->next_row = copied->row + 1;
	segment_encoder_add_sample(copier->encoder, &sample);
	block_count_sample(&copier->header, &sample);
}

void trace_copier_add_inventory(TraceCopier *copier, const TraceInventory *inventory)
{
	make_room(copier, false);
	segment_encoder_add_inventory(copier->encoder, inventory);
}

void trace_copier_add_loss(TraceCopier *copier, const TraceLoss *loss)
{
	make_room(copier, false);
	segment_encoder_add_loss(copier->encoder, loss);
	block_count_loss(&copier->header, loss);
}

void trace_copier_add_resident(TraceCopier *copier, const TraceResident *resident)
{
	make_room(copier, false);
	segment_encoder_add_resident(copier->encoder, resident);
}

void trace_copier_add_left_out(TraceCopier *copier, const TraceLeftOut *left_out)
{
	if (left_out->kinds)
		trace_copier_keep_block(copier);
	trace_left_out_add(&copier->left_out, left_out);
}

void trace_copier_add_note(TraceCopier *copier, const char *text)
{
	make_room(copier, false);
	payload_add_note(&copier->payload, text);
}

void trace_copier_add_command_end(TraceCopier *copier)
{
	make_room(copier, false);
	payload_add_empty(&copier->payload, RECORD_COMMAND_END);
}

void trace_copier_add_gap(TraceCopier *copier, const TraceGap *gap)
{
	g_autoptr(GBytes) packed = trace_gap_pack(gap);

	if (copier->encoder)
		add_packed_gap(copier, packed);
	else
		g_ptr_array_add(copier->waiting, g_steal_pointer(&packed));
}

bool trace_copier_finish(TraceCopier *copier, TraceSlice slice, GError **error)
{
	static const TraceSegment blank = { { "", "", "", "", .agent_version = "" },
		                            .time_unit_ns = 1 };

	if (copier->waiting->len) {
		trace_copier_begin_segment(copier, &blank, slice);
		trace_copier_begin_block(copier,
		                         &(CopiedBlock){ slice.id, .part.is_untimed = true });
		make_room(copier, false);
	}
	emit_block(copier);
	g_clear_pointer(&copier->encoder, segment_encoder_free);
	return !copier->has_overflowed || fail(error, ERROR_LIMIT,
	                                       "a stack's names are too large for a block of a "
	                                       "trace; leave it out with --ignore");
}
