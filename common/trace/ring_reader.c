#include "common/trace/ring_reader.h"

#include <string.h>

#include "common/base/error.h"

enum {
	/* The writer overwrites the oldest part next, so that is copied before anything is read. */
	HEAD_START = 16 << 20,
	OPEN_ATTEMPTS = 100,
};

struct RingReader {
	RingFile ring;
	const char *name;
	RingRange range;
	uint64_t copied_end; /* the writer cannot spoil what lies before it */
	uint64_t position;   /* of the next entry */
	unsigned segments_left;
	bool has_begun;
	bool met_damage;

	GByteArray *pending;
	size_t pending_given;
};

/* False if the writer took much of the range away meanwhile. */
static bool copy_oldest(RingReader *reader, const RingQuery *query)
{
	RingFile *ring = &reader->ring;
	RingRange range = ring_range_find(ring, query);
	size_t size = MIN(range.end - range.begin, HEAD_START);

	ring_file_load(ring, range.begin, size);
	ring_file_refresh_floor(ring);
	reader->copied_end = range.begin + size;
	reader->position = MAX(range.begin, ring->state.floor);
	reader->range = (RingRange){ reader->position, range.end };
	return reader->position <= range.begin + size / 2;
}

static bool refuse_overtaken(const RingReader *reader, GError **error)
{
	return fail(error, ERROR_FAILED,
	            "%s was overwritten faster than it was read; copy it with 'stacktap snapshot' "
	            "first, or select less with --last",
	            reader->name);
}

RingReader *ring_reader_new(int fd, const char *name, const RingQuery *query, GError **error)
{
	g_autoptr(RingReader) reader = g_new(RingReader, 1);

	*reader = (RingReader){ .name = name,
		                .segments_left = query->most_segments ?: UINT_MAX,
		                .pending = g_bytes_unref_to_array(trace_open_ended_file_header()) };
	for (int attempt = 0; attempt < OPEN_ATTEMPTS; attempt++) {
		if (!ring_file_init(&reader->ring, fd, name, error))
			return NULL;
		if (copy_oldest(reader, query))
			return g_steal_pointer(&reader);
		ring_file_clear(&reader->ring);
	}
	refuse_overtaken(reader, error);
	return NULL;
}

void ring_reader_free(RingReader *reader)
{
	if (!reader)
		return;
	ring_file_clear(&reader->ring);
	g_byte_array_unref(reader->pending);
	g_free(reader);
}

/* The next entry of the range. The rest of a segment that has given way is passed over. */
static const uint8_t *find_next(RingReader *reader, RingEntry *entry)
{
	uint64_t capacity = ring_capacity(reader->ring.size);
	uint64_t from = reader->position;
	const uint8_t *block;

	while ((block = ring_file_find(&reader->ring, from, reader->range.end, entry))) {
		if (entry->position < reader->range.end &&
		    ring_entry_segment(entry) >= reader->range.begin)
			break;
		from += (entry->position - from) % capacity + 1;
	}
	return block;
}

/* Whether something that the ring should still hold is missing before the entry. */
static bool follows_hole(const RingReader *reader, const RingEntry *entry)
{
	return entry->position > reader->position &&
	       (reader->has_begun || entry->previous_segment >= reader->range.begin);
}

static bool pass_hole(RingReader *reader, uint64_t end, GError **error)
{
	static const uint8_t NO_BLOCK[BLOCK_HEADER_SIZE];

	if (end > reader->copied_end) {
		ring_file_refresh_floor(&reader->ring);
		if (reader->ring.state.floor > reader->position)
			return refuse_overtaken(reader, error);
	}
	reader->met_damage = true;
	g_byte_array_append(reader->pending, NO_BLOCK, sizeof NO_BLOCK);
	return true;
}

/* Leaves nothing pending at the end. */
static bool fill_pending(RingReader *reader, GError **error)
{
	RingEntry entry;

	g_byte_array_set_size(reader->pending, 0);
	reader->pending_given = 0;
	if (reader->position >= reader->range.end)
		return true;
	const uint8_t *block = find_next(reader, &entry);
	if ((!block || follows_hole(reader, &entry)) &&
	    !pass_hole(reader, block ? entry.position : reader->range.end, error))
		return false;
	if (!block || (entry.block.flags & BLOCK_FIRST_OF_SEGMENT && !reader->segments_left--)) {
		reader->position = reader->range.end;
		return true;
	}
	g_byte_array_append(reader->pending, block, block_size(&entry.block));
	reader->position = ring_entry_end(&entry);
	reader->has_begun = true;
	return true;
}

static ssize_t read_source(void *context, void *buffer, size_t size, GError **error)
{
	RingReader *reader = context;

	if (reader->pending_given == reader->pending->len && !fill_pending(reader, error))
		return -1;
	size = MIN(size, reader->pending->len - reader->pending_given);
	memcpy(buffer, reader->pending->data + reader->pending_given, size);
	reader->pending_given += size;
	return (ssize_t)size;
}

ByteSource ring_reader_source(RingReader *reader)
{
	return (ByteSource){ .name = reader->name, .read = read_source, .context = reader };
}

bool ring_reader_header_is_damaged(const RingReader *reader)
{
	return reader->ring.header_is_damaged;
}

bool ring_reader_met_damage(const RingReader *reader)
{
	return reader->met_damage;
}
