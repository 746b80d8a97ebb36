#include "agent/sink/backlog.h"

#include "common/base/error.h"
#include "common/base/units.h"
#include "common/store/stand_in.h"
#include "common/trace/writer.h"

/* It bounds the dropped blocks that are remembered one by one, as they may have arrived. */
enum { MAX_UNACKNOWLEDGED_BLOCKS = 4096 };

enum {
	DEFAULT_SIZE = 16 << 20,
	MIN_SIZE = 2 * TRACE_MIN_SEGMENT_SIZE,
	SEGMENTS_IN_BACKLOG = 8,
	LARGEST_SEGMENT_SIZE = 8 << 20,
};

/* A block, or one or more that were dropped. */
typedef struct {
	GBytes *block; /* NULL once dropped */
	uint64_t first_sequence;
	DroppedBlocks extent;
	bool begins_segment;
	bool was_stood_in_for; /* the last time it was sent */
} Entry;

enum { ENTRY_COST = sizeof(Entry) + 80 /* for the GBytes and malloc() */ };

struct Backlog {
	GArray *entries; /* of Entry, with no sequence number left out */
	GBytes *opening;
	uint64_t max_size;
	uint64_t size;
	int64_t end_ns;
	uint64_t acknowledged; /* these three are the first sequence number that is not */
	uint64_t sent;
	uint64_t added;
	uint64_t counted_as_lost;
	bool has_dropped;
};

static Entry *entry_at(const Backlog *backlog, guint index)
{
	return &g_array_index(backlog->entries, Entry, index);
}

/* The index of the first entry that reaches up to this number; past the end if there is none. */
static guint find(const Backlog *backlog, uint64_t sequence)
{
	guint low = 0, high = backlog->entries->len;

	while (low < high) {
		guint middle = (low + high) / 2;

		if (entry_at(backlog, middle)->extent.last_sequence < sequence)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static void release_block(Backlog *backlog, Entry *entry)
{
	if (entry->block)
		backlog->size -= g_bytes_get_size(entry->block) + ENTRY_COST;
	g_clear_pointer(&entry->block, g_bytes_unref);
}

static void remove_first(Backlog *backlog, guint count)
{
	for (guint i = 0; i < count; i++)
		release_block(backlog, entry_at(backlog, i));
	g_array_remove_range(backlog->entries, 0, count);
}

bool backlog_parse_size(const char *text, uint64_t *size, GError **error)
{
	*size = DEFAULT_SIZE;
	return (!text || parse_size("--backlog", text, size, error)) &&
	       (*size >= MIN_SIZE ||
	        fail(error, ERROR_USAGE, "--backlog: %s is too small; give at least %dK", text,
	             MIN_SIZE >> 10));
}

uint64_t backlog_segment_size(uint64_t max_size)
{
	return CLAMP(max_size / SEGMENTS_IN_BACKLOG, TRACE_MIN_SEGMENT_SIZE, LARGEST_SEGMENT_SIZE);
}

Backlog *backlog_new(uint64_t max_size)
{
	Backlog *backlog = g_new0(Backlog, 1);

	backlog->entries = g_array_new(FALSE, FALSE, sizeof(Entry));
	backlog->max_size = max_size;
	return backlog;
}

void backlog_free(Backlog *backlog)
{
	if (!backlog)
		return;
	remove_first(backlog, backlog->entries->len);
	g_array_unref(backlog->entries);
	g_bytes_unref(backlog->opening);
	g_free(backlog);
}

static void forget_delivered_segments(Backlog *backlog)
{
	if (!backlog->entries->len)
		return;
	guint start = MIN(find(backlog, backlog->acknowledged), backlog->entries->len - 1);

	while (start && !entry_at(backlog, start)->begins_segment)
		start--;
	remove_first(backlog, start);
}

/* A receiver has either all or none of the dropped blocks that were not sent. */
static void join_unsent_drops(Backlog *backlog)
{
	guint first = find(backlog, backlog->sent), end = first;

	while (end < backlog->entries->len && !entry_at(backlog, end)->block)
		end++;
	if (end - first < 2)
		return;
	DroppedBlocks *joined = &entry_at(backlog, first)->extent;
	for (guint i = first + 1; i < end; i++) {
		const DroppedBlocks *next = &entry_at(backlog, i)->extent;

		joined->samples += next->samples;
		joined->last_sequence = next->last_sequence;
		joined->to_ns = MAX(joined->to_ns, next->to_ns);
	}
	g_array_remove_range(backlog->entries, first + 1, end - first - 1);
}

/* False if only the open segment is left. */
static bool drop_oldest_segment(Backlog *backlog)
{
	guint count = backlog->entries->len, first = 0;

	while (!entry_at(backlog, first)->block)
		first++;
	guint end = first + 1;
	while (end < count && !entry_at(backlog, end)->begins_segment)
		end++;
	if (end == count)
		return false;
	for (guint i = first; i < end; i++) {
		release_block(backlog, entry_at(backlog, i));
		entry_at(backlog, i)->begins_segment = true; /* as its stand-in will */
	}
	backlog->has_dropped = true;
	join_unsent_drops(backlog);
	return true;
}

void backlog_add(Backlog *backlog, GBytes *block)
{
	BlockHeader header;

	block_header_parse(g_bytes_get_data(block, NULL), &header);
	if (!backlog->opening)
		backlog->end_ns = stand_in_start_ns(block);
	/*
	 * The latest, since only from some segment on does a run say that its threads have labels.
	 */
	if (header.flags & BLOCK_FIRST_OF_SEGMENT) {
		g_bytes_unref(backlog->opening);
		backlog->opening = g_bytes_ref(block);
	}
	Entry entry = {
		.block = g_bytes_ref(block),
		.first_sequence = header.sequence,
		/* The wall clock may have been set back. */
		.extent = { header.sequence, MIN(backlog->end_ns, header.end_ns), header.end_ns,
		            (uint64_t)header.samples + header.lost },
		.begins_segment = header.flags & BLOCK_FIRST_OF_SEGMENT,
	};
	g_array_append_val(backlog->entries, entry);
	backlog->size += g_bytes_get_size(block) + ENTRY_COST;
	backlog->end_ns = header.end_ns;
	backlog->added = header.sequence + 1;
	forget_delivered_segments(backlog);
	while (backlog->size > backlog->max_size && drop_oldest_segment(backlog))
		forget_delivered_segments(backlog);
}

bool backlog_resume(Backlog *backlog, uint64_t next_sequence)
{
	if (next_sequence > backlog->added)
		return false;
	if (backlog->entries->len)
		next_sequence = MAX(next_sequence, entry_at(backlog, 0)->first_sequence);
	backlog->sent = next_sequence;
	backlog->acknowledged = MIN(backlog->acknowledged, next_sequence);
	join_unsent_drops(backlog);
	return true;
}

GBytes *backlog_take(Backlog *backlog)
{
	guint index = find(backlog, backlog->sent);

	if (index == backlog->entries->len ||
	    index - find(backlog, backlog->acknowledged) >= MAX_UNACKNOWLEDGED_BLOCKS)
		return NULL;
	Entry *entry = entry_at(backlog, index);
	entry->was_stood_in_for = !entry->block;
	backlog->sent = entry->extent.last_sequence + 1;
	return entry->block ? g_bytes_ref(entry->block)
	                    : stand_in_make(backlog->opening, &entry->extent, LOSS_BACKLOG_FULL);
}

bool backlog_acknowledge(Backlog *backlog, uint64_t next_sequence)
{
	if (next_sequence <= backlog->acknowledged || next_sequence > backlog->sent)
		return false;
	guint end = find(backlog, next_sequence);
	for (guint i = find(backlog, backlog->acknowledged); i < end; i++)
		if (entry_at(backlog, i)->was_stood_in_for)
			backlog->counted_as_lost += entry_at(backlog, i)->extent.samples;
	backlog->acknowledged = next_sequence;
	forget_delivered_segments(backlog);
	return true;
}

bool backlog_is_delivered(const Backlog *backlog)
{
	return backlog->acknowledged == backlog->added;
}

BacklogTally backlog_tally(const Backlog *backlog)
{
	BacklogTally tally = { .counted_as_lost = backlog->counted_as_lost };

	for (guint i = find(backlog, backlog->acknowledged); i < backlog->entries->len; i++)
		tally.unacknowledged += entry_at(backlog, i)->extent.samples;
	return tally;
}

bool backlog_has_dropped(const Backlog *backlog)
{
	return backlog->has_dropped;
}
