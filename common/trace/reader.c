#include "common/trace/reader.h"

#include <inttypes.h>

#include "common/trace/scanner.h"

/* What went wrong since the last block that was used. One gap reports all of it. */
typedef struct {
	bool damaged;
	uint64_t damage_offset;
	uint64_t stranded_blocks;
} Trouble;

typedef struct {
	const char *name;
	const TraceVisitor *visitor;
	BlockSet *seen;
	TraceDecoder *decoder;
	Trouble trouble;

	bool has_last;
	BlockHeader last; /* the last block that was decoded */
	bool last_is_open_ended;
	GString *last_host;
	bool host_changes;      /* with the block that is being opened */
	bool segment_is_sound;  /* the block after `last` can be decoded */
	uint64_t segment_start; /* a sequence number */
} Reader;

G_GNUC_PRINTF(4, 5)
static void report_gap(Reader *reader, TraceGapKind kind, int64_t to_ns, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_autofree char *cause = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	g_autofree char *description = g_strdup_printf("%s %s", reader->name, cause);
	TraceGap gap = { kind, reader->last.end_ns, to_ns, description,
		         .is_between_hosts = reader->host_changes && kind != TRACE_GAP_CUT_SHORT };

	if (to_ns)
		gap.from_ns = MIN(gap.from_ns, to_ns);
	reader->visitor->gap(reader->visitor->records.context, &gap);
}

static void note_damage(Reader *reader, uint64_t offset)
{
	if (!reader->trouble.damaged)
		reader->trouble.damage_offset = offset;
	reader->trouble.damaged = true;
}

static bool report_trouble(Reader *reader, int64_t to_ns)
{
	Trouble trouble = reader->trouble;

	reader->trouble = (Trouble){ 0 };
	if (trouble.damaged)
		report_gap(reader, TRACE_GAP_DAMAGE, to_ns, "is damaged at byte %" PRIu64,
		           trouble.damage_offset);
	else if (trouble.stranded_blocks)
		report_gap(reader, TRACE_GAP_MISSING, to_ns,
		           "is missing part of a segment, and %" PRIu64
		           " of its later blocks cannot be read without it",
		           trouble.stranded_blocks);
	return trouble.damaged || trouble.stranded_blocks;
}

static bool last_run_is_unfinished(const Reader *reader)
{
	return !(reader->last.flags & BLOCK_LAST_OF_RUN) && !reader->last_is_open_ended &&
	       !block_set_has(reader->seen, reader->last.run_id, reader->last.sequence + 1);
}

/* Accounts for whatever lies between the last block and this one. */
static void report_gap_before(Reader *reader, const BlockHeader *next, int64_t start_ns)
{
	const BlockHeader *last = &reader->last;

	/* When another host began says nothing of when this one's gap ended. */
	if (reader->host_changes)
		start_ns = 0;
	if (report_trouble(reader, start_ns) || !reader->has_last)
		return;
	if (next->run_id == last->run_id) {
		bool is_accounted_for = next->flags & BLOCK_STAND_IN && start_ns <= last->end_ns;

		if (next->sequence > last->sequence + 1 && !is_accounted_for &&
		    !block_set_has(reader->seen, next->run_id, next->sequence - 1))
			report_gap(reader, TRACE_GAP_MISSING, start_ns,
			           "is missing blocks %" PRIu64 " to %" PRIu64, last->sequence + 1,
			           next->sequence - 1);
	} else if (last_run_is_unfinished(reader)) {
		report_gap(reader, TRACE_GAP_CUT_SHORT, start_ns,
		           "has a recording that was cut short before the next one began");
	}
}

/* A repeated block is still decoded if new ones may follow that need its tables. */
static bool can_decode(const Reader *reader, const BlockHeader *header)
{
	bool same_run = reader->segment_is_sound && header->run_id == reader->last.run_id;

	if (header->flags & BLOCK_FIRST_OF_SEGMENT)
		return !same_run || header->sequence != reader->segment_start;
	return same_run && header->sequence == reader->last.sequence + 1;
}

static void decode(Reader *reader, const ScannedBlock *block, BlockFate fate)
{
	const BlockHeader *header = &block->header;
	RecordVisitor records = reader->visitor->records;
	int64_t start_ns;

	if (fate == BLOCK_REPEATED) {
		records.sample = reader->visitor->wants_repeated_samples ? records.sample : NULL;
		records.loss = NULL;
		records.resident = NULL;
		records.kept_gap = NULL;
		records.left_out = NULL;
	}
	reader->segment_is_sound = trace_decoder_open(reader->decoder, header,
	                                              block->bytes + BLOCK_HEADER_SIZE, &start_ns);
	if (reader->segment_is_sound) {
		const char *host =
			trace_origin_host(&trace_decoder_segment(reader->decoder)->origin);

		reader->host_changes =
			reader->has_last && !g_str_equal(host, reader->last_host->str);
		report_gap_before(reader, header, start_ns);
		reader->host_changes = false;
		g_string_assign(reader->last_host, host);
		block_set_add(reader->seen, header->run_id, block_number(header));
		reader->segment_is_sound = trace_decoder_visit(reader->decoder, &records);
	}
	if (!reader->segment_is_sound) {
		note_damage(reader, block->offset);
		return;
	}
	if (header->flags & BLOCK_FIRST_OF_SEGMENT)
		reader->segment_start = header->sequence;
	reader->has_last = true;
	reader->last = *header;
	reader->last_is_open_ended = block->open_ended;
}

static void take_block(Reader *reader, const ScannedBlock *block)
{
	const TraceVisitor *visitor = reader->visitor;
	bool decodable = can_decode(reader, &block->header);
	BlockFate fate = decodable ? BLOCK_USED : BLOCK_STRANDED;

	if (block_set_has(reader->seen, block->header.run_id, block->header.sequence) ||
	    block_set_has(reader->seen, block->header.run_id, block_number(&block->header)))
		fate = BLOCK_REPEATED;
	if (block->skipped_size)
		note_damage(reader, block->skipped_offset);
	if (visitor->block)
		visitor->block(visitor->records.context, &block->header, block->offset, fate);
	if (decodable)
		decode(reader, block, fate);
	else if (fate == BLOCK_STRANDED)
		reader->trouble.stranded_blocks++;
}

static void take_end(Reader *reader, const ScannedBlock *end)
{
	if (end->skipped_size && !end->skipped_is_cut)
		note_damage(reader, end->skipped_offset);
	if (report_trouble(reader, 0))
		return;
	if (end->skipped_size)
		report_gap(reader, TRACE_GAP_CUT_SHORT, 0,
		           "was cut short in the block at byte %" PRIu64, end->skipped_offset);
	else if (reader->has_last ? last_run_is_unfinished(reader) : !end->open_ended)
		report_gap(reader, TRACE_GAP_CUT_SHORT, 0,
		           "was cut short, or the agent is still writing it");
}

bool trace_read(const ByteSource *source, BlockSet *seen, const TraceVisitor *visitor,
                uint64_t *bytes, GError **error)
{
	g_autoptr(TraceScanner) scanner = trace_scanner_new(source);
	g_autoptr(TraceDecoder) decoder = trace_decoder_new();
	g_autoptr(GString) last_host = g_string_new(NULL);
	Reader reader = { .name = source->name,
		          .visitor = visitor,
		          .seen = seen,
		          .decoder = decoder,
		          .last_host = last_host };
	ScannedBlock block;

	while (trace_scanner_next(scanner, &block, error)) {
		if (!block.bytes) {
			take_end(&reader, &block);
			*bytes += block.offset;
			return true;
		}
		take_block(&reader, &block);
	}
	return false;
}
