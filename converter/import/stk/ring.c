#include "converter/import/stk/ring.h"

#include "common/base/log.h"
#include "common/trace/reader.h"
#include "converter/import/importer.h"
#include "converter/import/stk/dump.h"

static RingReader *open_quietly(Input *input, const RingQuery *query, GError **error)
{
	if (!ring_recognizes_file(input->fd) && !input_spool(input, error))
		return NULL;
	return ring_reader_new(input->fd, input->name, query, error);
}

RingReader *ring_input_read(Input *input, const RingQuery *query, GError **error)
{
	RingReader *reader = open_quietly(input, query, error);

	if (reader && ring_reader_header_is_damaged(reader))
		log_warning("the header of %s is damaged; its contents were found without it",
		            input->name);
	return reader;
}

/* Frees the reader. */
static bool import_from(RingReader *taken, Profile *profile, GError **error)
{
	g_autoptr(RingReader) reader = taken;
	ByteSource source = ring_reader_source(reader);

	return stk_importer.read(&source, profile, error);
}

static bool import_ends(Input *input, Profile *profile, GError **error)
{
	const RingQuery ends[] = { { .most_segments = 1 },
		                   { .last_ns = 1, .with_gap_before = true } };

	for (size_t i = 0; i < G_N_ELEMENTS(ends); i++) {
		RingReader *reader = open_quietly(input, &ends[i], error);

		if (!reader || !import_from(reader, profile, error))
			return false;
	}
	return true;
}

static void look_for_inventories(void *has_any, const TraceSegment *segment)
{
	*(bool *)has_any |= trace_origin_has_inventories(&segment->origin);
}

static void ignore_gap(G_GNUC_UNUSED void *context, G_GNUC_UNUSED const TraceGap *gap)
{
}

/* Whether the agent was recording heaps at that time, as far as the ring tells. */
static bool has_inventories(Input *input, int64_t time_ns)
{
	g_autoptr(RingReader) reader = open_quietly(
		input,
		&(RingQuery){ .from_ns = time_ns, .to_ns = time_ns, .with_gap_before = true },
		NULL);
	bool has_any = false;
	TraceVisitor visitor = { { &has_any, .segment = look_for_inventories }, .gap = ignore_gap };
	g_auto(BlockSet) seen;
	uint64_t bytes = 0;

	block_set_init(&seen);
	if (!reader)
		return false;
	ByteSource source = ring_reader_source(reader);

	return trace_read(&source, &seen, &visitor, &bytes, NULL) && has_any;
}

static bool read_ring(Input *input, Profile *profile, GError **error)
{
	const Selection *selection = &profile->selection;
	RingQuery query = { .from_ns = selection->from_ns,
		            .to_ns = selection->to_ns,
		            .with_gap_before = true };

	if (selection->is_outline)
		return import_ends(input, profile, error);
	/* What was allocated in the range may be freed at any time after it. */
	if (query.to_ns != INT64_MAX && has_inventories(input, query.to_ns))
		query.to_ns = INT64_MAX;
	RingReader *reader = ring_input_read(input, &query, error);
	return reader && import_from(reader, profile, error);
}

static bool dump_ring(Input *input, FILE *out, GError **error)
{
	g_autoptr(RingReader) reader = ring_input_read(input, &(RingQuery){ 0 }, error);

	if (!reader)
		return false;
	ByteSource source = ring_reader_source(reader);
	return stk_dump(&source, out, error);
}

const Importer ring_importer = {
	.name = "stacktap ring",
	.is_recording = true,
	.recognizes = ring_recognizes,
	.recognizes_file = ring_recognizes_file,
	.read_file = read_ring,
	.dump_file = dump_ring,
};
