/* Decides where blocks and segments end. encoder.c says what is in them. */
#include "common/trace/writer.h"

#include "common/base/clock.h"
#include "common/trace/block_counts.h"
#include "common/trace/encoder.h"

#define SEGMENT_DURATION_NS (60 * NS_PER_SECOND)

enum {
	DEFAULT_SEGMENT_SIZE = 8 << 20,
	FULL_BLOCK_SIZE = 64 << 10, /* before compression */
	FULL_SEGMENT_INFLATED_SIZE = TRACE_MAX_SEGMENT_INFLATED_SIZE - TRACE_MAX_INFLATED_SIZE,
	/* With less room than this a segment ends, so a loss or an empty block always fits. */
	MIN_ROOM = 4 << 10,
	MAX_NOTES = 16,
	MAX_NOTE_SIZE = 512,
};

struct TraceWriter {
	TraceWriterConfig config;
	Payload payload;
	GPtrArray *notes;
	uint64_t inventories;
	uint64_t ended_segments;
	bool labels_threads; /* a sample of this run has had labels of its own */
	BlockHeader header;  /* of the block that is being gathered */
	int64_t end_ns;      /* the latest monotonic time that it covers */

	SegmentEncoder *segment; /* NULL between segments */
	int64_t segment_start_ns;
	int64_t unix_offset_ns; /* taken anew for each segment, to follow the wall clock */
	uint64_t segment_size;
	uint64_t segment_inflated_size;
};

TraceWriter *trace_writer_new(const TraceWriterConfig *config, int64_t now_ns)
{
	TraceWriter *writer = g_new0(TraceWriter, 1);

	g_assert(!config->max_segment_size || config->max_segment_size >= TRACE_MIN_SEGMENT_SIZE);
	writer->config = *config;
	if (!config->max_segment_size)
		writer->config.max_segment_size = DEFAULT_SEGMENT_SIZE;
	payload_init(&writer->payload);
	writer->notes = g_ptr_array_new_with_free_func(g_free);
	writer->header.version = TRACE_VERSION;
	writer->header.run_id = (uint64_t)g_random_int() << 32 | g_random_int();
	writer->end_ns = now_ns;
	return writer;
}

void trace_writer_free(TraceWriter *writer)
{
	if (!writer)
		return;
	segment_encoder_free(writer->segment);
	payload_clear(&writer->payload);
	g_ptr_array_unref(writer->notes);
	g_free(writer);
}

void trace_writer_delay_start(TraceWriter *writer, int64_t now_ns)
{
	if (!writer->segment && !writer->header.sequence)
		writer->end_ns = now_ns;
}

static void open_segment(TraceWriter *writer)
{
	if (writer->segment)
		return;
	writer->segment_start_ns = writer->end_ns;
	writer->unix_offset_ns = clock_ns(CLOCK_REALTIME) - monotonic_ns();
	writer->segment_size = writer->segment_inflated_size = 0;
	writer->header.flags = BLOCK_FIRST_OF_SEGMENT;
	SegmentOpening opening = {
		.start_ns = writer->end_ns,
		.start_unix_ns = writer->end_ns + writer->unix_offset_ns,
		.start_monotonic_ns = writer->end_ns,
		.time_unit_ns = NS_PER_US,
		.records_waits = trace_origin_has_role(writer->config.origin, ROLE_WAIT),
		.labels_threads = writer->labels_threads,
	};

	writer->segment = segment_encoder_new(&writer->config, &writer->payload, &opening);
	for (guint i = 0; i < writer->notes->len; i++)
		payload_add_note(&writer->payload, writer->notes->pdata[i]);
}

/* Forgets whatever has not been emitted. */
static void close_segment(TraceWriter *writer)
{
	writer->ended_segments++;
	g_clear_pointer(&writer->segment, segment_encoder_free);
	payload_rewind(&writer->payload, &(PayloadMark){ 0 });
	writer->header.samples = writer->header.lost = 0;
}

/* What the next block may take. */
static uint64_t room(const TraceWriter *writer)
{
	return MIN(writer->config.max_segment_size - writer->segment_size, TRACE_MAX_STORED_SIZE);
}

/* Fails only if payload_size_bound() is more than room(). */
static bool emit_block(TraceWriter *writer)
{
	BlockHeader *header = &writer->header;

	header->end_ns = MAX(writer->end_ns + writer->unix_offset_ns, 0);
	g_autoptr(GBytes) block = payload_make_block(&writer->payload, header);
	if (!block || block_size(header) > room(writer))
		return false;
	writer->segment_size += block_size(header);
	writer->segment_inflated_size += header->inflated_size;
	header->sequence++;
	header->flags = header->samples = header->lost = 0;
	payload_rewind(&writer->payload, &(PayloadMark){ 0 });
	if (room(writer) < MIN_ROOM || segment_encoder_is_full(writer->segment) ||
	    writer->segment_inflated_size > FULL_SEGMENT_INFLATED_SIZE ||
	    writer->end_ns - writer->segment_start_ns >= SEGMENT_DURATION_NS)
		close_segment(writer);
	writer->config.emit(writer->config.emit_context, block);
	return true;
}

/* Half the room stays free, so that what comes next is likely to fit. */
static bool block_is_full(const TraceWriter *writer)
{
	return payload_size_bound(&writer->payload) >= MIN(FULL_BLOCK_SIZE, room(writer) / 2) ||
	       segment_encoder_is_full(writer->segment);
}

/* If the sample does not fit, it is taken back and the segment ends without it. */
static bool try_sample(TraceWriter *writer, const SampleToWrite *sample)
{
	bool is_alone = !writer->segment;

	open_segment(writer);
	PayloadMark before = writer->payload.added;
	uint32_t samples_before = writer->header.samples;

	segment_encoder_add_sample(writer->segment, sample);
	writer->end_ns = MAX(writer->end_ns, sample->time_ns);
	block_count_sample(&writer->header, sample);
	if (!block_is_full(writer) || emit_block(writer))
		return true;

	payload_rewind(&writer->payload, &before);
	writer->header.samples = samples_before;
	if (!is_alone && before.size)
		emit_block(writer);
	if (is_alone)
		writer->end_ns = writer->segment_start_ns;
	close_segment(writer);
	return false;
}

/* An inventory that lacks an entry would not count at all. */
static bool add_without_stack(TraceWriter *writer, const SampleToWrite *sample)
{
	SampleToWrite bare = *sample;

	bare.frame_count = 0;
	bare.end = STACK_TOO_DEEP;
	return try_sample(writer, &bare);
}

void trace_writer_add_sample(TraceWriter *writer, const SampleToWrite *sample)
{
	/* From its first record, a reader can then tell that a segment lacks a label. */
	if (sample->thread.labels && !writer->labels_threads) {
		if (writer->segment)
			trace_writer_end_segment(writer, writer->end_ns);
		writer->labels_threads = true;
	}
	bool has_second_chance = writer->segment;

	if (!sample->weight || try_sample(writer, sample) ||
	    (has_second_chance && try_sample(writer, sample)))
		return;
	if (sample->inventory && add_without_stack(writer, sample))
		return;
	TraceLoss loss = {
		.cause = LOSS_OVERSIZED,
		.samples = sample->kind == SAMPLE_CPU ? sample->weight : 1,
		.from_ns = sample->time_ns,
		.to_ns = sample->time_ns,
	};
	trace_writer_add_loss(writer, &loss);
}

void trace_writer_add_loss(TraceWriter *writer, const TraceLoss *loss)
{
	open_segment(writer);
	segment_encoder_add_loss(writer->segment, loss);
	block_count_loss(&writer->header, loss);
	if (block_is_full(writer))
		emit_block(writer);
}

void trace_writer_add_resident(TraceWriter *writer, const TraceResident *resident)
{
	open_segment(writer);
	segment_encoder_add_resident(writer->segment, resident);
	if (block_is_full(writer))
		emit_block(writer);
}

uint64_t trace_writer_segment_number(const TraceWriter *writer)
{
	return writer->ended_segments + 1;
}

void trace_writer_begin_inventory(TraceWriter *writer, TraceInventory *inventory)
{
	inventory->number = ++writer->inventories;
	open_segment(writer);
	segment_encoder_add_inventory(writer->segment, inventory);
	if (block_is_full(writer))
		emit_block(writer);
}

uint64_t trace_writer_max_segment_size(const TraceWriter *writer)
{
	return writer->config.max_segment_size;
}

bool trace_writer_add_note(TraceWriter *writer, const char *text)
{
	g_autofree char *note = g_strndup(text, MAX_NOTE_SIZE);

	if (g_ptr_array_find_with_equal_func(writer->notes, note, g_str_equal, NULL))
		return false;
	open_segment(writer);
	payload_add_note(&writer->payload, note);
	if (writer->notes->len == MAX_NOTES)
		g_ptr_array_remove_index(writer->notes, 0);
	g_ptr_array_add(writer->notes, g_steal_pointer(&note));
	if (block_is_full(writer))
		emit_block(writer);
	return true;
}

void trace_writer_add_command_end(TraceWriter *writer)
{
	open_segment(writer);
	payload_add_empty(&writer->payload, RECORD_COMMAND_END);
}

void trace_writer_flush(TraceWriter *writer, int64_t now_ns)
{
	open_segment(writer);
	writer->end_ns = MAX(writer->end_ns, now_ns);
	emit_block(writer);
}

void trace_writer_end_segment(TraceWriter *writer, int64_t now_ns)
{
	trace_writer_flush(writer, now_ns);
	close_segment(writer);
}

void trace_writer_finish(TraceWriter *writer, int64_t now_ns)
{
	open_segment(writer);
	writer->header.flags |= BLOCK_LAST_OF_RUN;
	trace_writer_end_segment(writer, now_ns);
}
