#include "common/trace/ring_file.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "common/base/cursor.h"
#include "common/base/error.h"
#include "common/base/fd.h"

#define RING_MAGIC UINT64_C(0x0a1a0a0d52545389) /* "\x89STR\r\n\x1a\n" */
#define ENTRY_MAGIC "\xb7rng"
#define MAX_POSITION (UINT64_C(1) << 62)

enum {
	ENTRY_MAGIC_SIZE = 4,
	ENTRY_CHECKED_OFFSET = 8,
	BOTH_HEADERS_SIZE = RING_ENTRY_HEADER_SIZE + BLOCK_HEADER_SIZE,
	CHECKED_HEADER_SIZE = RING_HEADER_SIZE - sizeof(uint64_t),
	READ_SIZE = 16 << 10,
	/* How far past the last entry to look for more: power loss leaves holes. */
	LOOK_AHEAD = 2 * TRACE_MAX_STORED_SIZE,
	/* A read that meets the writer's update of the header can see half of it. */
	HEADER_ATTEMPTS = 3,
	HEADER_RETRY_US = 2000,
};

typedef struct {
	uint64_t version;
	uint64_t size;
	uint64_t id;
	RingState state;
} Header;

/* The checksum covers the magic, so it vouches for a header in which only that is damaged. */
static bool parse_header(const uint8_t *bytes, Header *header)
{
	Cursor cursor = cursor_over(bytes, RING_HEADER_SIZE);
	RingState *state = &header->state;
	const uint64_t magic = htole64(RING_MAGIC);
	uint32_t crc = crc32(crc32(0, (const uint8_t *)&magic, sizeof magic), bytes + sizeof magic,
	                     CHECKED_HEADER_SIZE - sizeof magic);

	cursor_seek(&cursor, sizeof magic);
	header->version = cursor_u64(&cursor);
	header->size = cursor_u64(&cursor);
	header->id = cursor_u64(&cursor);
	state->floor = cursor_u64(&cursor);
	state->head = cursor_u64(&cursor);
	state->segment = cursor_u64(&cursor);
	state->end_ns = (int64_t)cursor_u64(&cursor);
	state->last_step = cursor_u64(&cursor);
	if (cursor_u64(&cursor) != crc)
		return false;
	return header->version > RING_VERSION ||
	       (header->size >= RING_MIN_SIZE && header->size <= RING_MAX_SIZE &&
	        state->head < MAX_POSITION && state->floor <= state->head &&
	        state->segment <= state->head &&
	        state->head - state->floor <= ring_capacity(header->size));
}

static bool write_header(const RingFile *ring, RingState state, uint64_t offset)
{
	uint64_t words[RING_HEADER_SIZE / sizeof(uint64_t)] = {
		RING_MAGIC, RING_VERSION,  ring->size,   ring->id,        state.floor,
		state.head, state.segment, state.end_ns, state.last_step,
	};

	for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
		words[i] = htole64(words[i]);
	words[G_N_ELEMENTS(words) - 1] = htole64(crc32(0, (uint8_t *)words, CHECKED_HEADER_SIZE));
	return fd_write_at(ring->fd, words, sizeof words, offset);
}

bool ring_file_write_header(const RingFile *ring)
{
	return write_header(ring, ring->state, 0);
}

bool ring_file_write_spare_header(const RingFile *ring)
{
	return write_header(ring, (RingState){ 0 }, ring->size - RING_HEADER_SIZE);
}

static bool read_header(int fd, Header *header)
{
	uint8_t bytes[RING_HEADER_SIZE];

	for (int i = 0; i < HEADER_ATTEMPTS && fd_read_at(fd, bytes, sizeof bytes, 0); i++) {
		if (parse_header(bytes, header))
			return true;
		g_usleep(HEADER_RETRY_US);
	}
	return false;
}

static uint64_t size_of_file(int fd)
{
	struct stat status;

	return fstat(fd, &status) == 0 && S_ISREG(status.st_mode) ? status.st_size : 0;
}

static bool read_spare_header(int fd, Header *header)
{
	uint64_t size = size_of_file(fd);
	uint8_t bytes[RING_HEADER_SIZE];

	return size >= RING_MIN_SIZE && fd_read_at(fd, bytes, sizeof bytes, size - sizeof bytes) &&
	       parse_header(bytes, header) && header->size == size;
}

bool ring_recognizes(const uint8_t *start, size_t size)
{
	Cursor cursor = cursor_over(start, size);
	Header header;

	return cursor_u64(&cursor) == RING_MAGIC ||
	       (size >= RING_HEADER_SIZE && parse_header(start, &header));
}

bool ring_recognizes_file(int fd)
{
	uint8_t start[RING_HEADER_SIZE];
	Header header;

	return (fd_read_at(fd, start, sizeof start, 0) && ring_recognizes(start, sizeof start)) ||
	       read_spare_header(fd, &header);
}

static uint64_t offset_of(const RingFile *ring, uint64_t position)
{
	return RING_PAGE_SIZE + position % ring_capacity(ring->size);
}

static uint64_t rest_of_lap(const RingFile *ring, uint64_t position)
{
	return ring_capacity(ring->size) - position % ring_capacity(ring->size);
}

void ring_file_load(RingFile *ring, uint64_t position, size_t size)
{
	g_byte_array_set_size(ring->window, size);
	ring->window_position = position;
	for (size_t done = 0; done < size;) {
		uint8_t *out = ring->window->data + done;
		uint64_t offset = offset_of(ring, position + done);
		size_t wanted = MIN(size - done, rest_of_lap(ring, position + done));
		ssize_t count = TEMP_FAILURE_RETRY(pread(ring->fd, out, wanted, (off_t)offset));

		if (count <= 0) {
			count = (ssize_t)MIN(wanted, RING_PAGE_SIZE - offset % RING_PAGE_SIZE);
			memset(out, 0, count);
		}
		done += count;
	}
}

/* At least `size` bytes of the log. */
static Cursor view(RingFile *ring, uint64_t position, size_t size)
{
	if (position < ring->window_position ||
	    position + size > ring->window_position + ring->window->len)
		ring_file_load(ring, position, MAX(size, READ_SIZE));
	size_t skipped = position - ring->window_position;

	return cursor_over(ring->window->data + skipped, ring->window->len - skipped);
}

/* Salted with the ring's ID, so that no name inside a block can pass for an entry. */
static uint32_t entry_crc(const RingFile *ring, const uint8_t *entry)
{
	return crc32((uint32_t)ring->id, entry + ENTRY_CHECKED_OFFSET,
	             BOTH_HEADERS_SIZE - ENTRY_CHECKED_OFFSET);
}

static const uint8_t *read_entry(RingFile *ring, uint64_t position, RingEntry *entry)
{
	Cursor cursor = view(ring, position, BOTH_HEADERS_SIZE);

	cursor_seek(&cursor, ENTRY_MAGIC_SIZE);
	uint32_t crc = cursor_u32(&cursor);
	entry->position = cursor_u64(&cursor);
	entry->previous_segment = cursor_u64(&cursor);
	entry->previous_end_ns = (int64_t)cursor_u64(&cursor);
	if (entry->position < position || entry->position >= MAX_POSITION ||
	    offset_of(ring, entry->position) != offset_of(ring, position) ||
	    entry->previous_segment > entry->position || crc != entry_crc(ring, cursor.data) ||
	    block_header_parse(cursor.data + cursor.position, &entry->block) != BLOCK_VALID ||
	    ring_entry_end(entry) - entry->position > ring_capacity(ring->size))
		return NULL;
	return view(ring, position, ring_entry_end(entry) - entry->position).data +
	       RING_ENTRY_HEADER_SIZE;
}

const uint8_t *ring_file_find(RingFile *ring, uint64_t from, uint64_t to, RingEntry *entry)
{
	while (from < to) {
		if (offset_of(ring, from) >= ring->size_on_disk) {
			from += rest_of_lap(ring, from);
			continue;
		}
		Cursor rest = view(ring, from, BOTH_HEADERS_SIZE);
		const uint8_t *magic = memmem(rest.data, rest.size, ENTRY_MAGIC, ENTRY_MAGIC_SIZE);

		from += magic ? (size_t)(magic - rest.data) : rest.size - ENTRY_MAGIC_SIZE;
		if (!magic || from >= to)
			continue;
		const uint8_t *block = read_entry(ring, from, entry);
		if (block && block_payload_is_intact(&entry->block, block + BLOCK_HEADER_SIZE))
			return block;
		from += block ? ring_entry_end(entry) - entry->position : 1;
	}
	return NULL;
}

static void make_room(RingFile *ring, const RingEntry *entry)
{
	uint64_t end = ring_entry_end(entry);

	ring->state.floor = MAX(ring->state.floor, end - MIN(end, ring_capacity(ring->size)));
}

static void step_over(RingState *state, const RingEntry *entry)
{
	bool is_first = entry->block.flags & BLOCK_FIRST_OF_SEGMENT;

	state->head = ring_entry_end(entry);
	state->segment = is_first ? entry->position : entry->previous_segment;
	state->end_ns = entry->block.end_ns;
	if (entry->block.end_ns < entry->previous_end_ns)
		state->last_step = entry->position;
}

/* The header lags after a crash. Without one, every entry has to be looked at. */
static void find_head(RingFile *ring)
{
	RingState *state = &ring->state;
	uint64_t reach = ring_capacity(ring->size);
	RingEntry entry;

	if (!ring->header_is_damaged)
		reach = MIN(reach, LOOK_AHEAD);
	while (ring_file_find(ring, state->head, state->head + reach, &entry)) {
		make_room(ring, &entry);
		step_over(state, &entry);
	}
	if (ring->header_is_damaged)
		state->last_step = state->head;
}

bool ring_file_init(RingFile *ring, int fd, const char *name, GError **error)
{
	Header header;

	*ring = (RingFile){ .fd = fd, .header_is_damaged = !read_header(fd, &header) };
	if (ring->header_is_damaged && !read_spare_header(fd, &header))
		return fail(error, ERROR_ABSENT,
		            "%s is cut short or damaged: neither of the ring's headers is intact",
		            name);
	if (header.version > RING_VERSION)
		return fail(error, ERROR_UNSUPPORTED,
		            "%s has ring format version %" PRIu64
		            ", which is newer than this stacktap's (%d); upgrade stacktap",
		            name, header.version, RING_VERSION);
	ring->id = header.id;
	ring->size = header.size;
	ring->size_on_disk = size_of_file(fd);
	ring->state = header.state;
	ring->window = g_byte_array_new();
	find_head(ring);
	return true;
}

void ring_file_clear(RingFile *ring)
{
	g_clear_pointer(&ring->window, g_byte_array_unref);
}

void ring_file_refresh_floor(RingFile *ring)
{
	Header header;

	if (read_header(ring->fd, &header))
		ring->state.floor = header.id == ring->id
		                            ? MAX(ring->state.floor, header.state.floor)
		                            : ring->state.head;
}

static bool write_entry(const RingFile *ring, const RingEntry *entry, const void *block)
{
	size_t size = ring_entry_end(entry) - entry->position;
	size_t first_part = MIN(size, rest_of_lap(ring, entry->position));
	const uint64_t fields[] = { htole64(entry->position), htole64(entry->previous_segment),
		                    htole64(entry->previous_end_ns) };
	g_autofree uint8_t *bytes = g_malloc(size);

	memcpy(mempcpy(bytes + ENTRY_CHECKED_OFFSET, fields, sizeof fields), block,
	       block_size(&entry->block));
	uint32_t crc = htole32(entry_crc(ring, bytes));
	memcpy(mempcpy(bytes, ENTRY_MAGIC, ENTRY_MAGIC_SIZE), &crc, sizeof crc);
	return fd_write_at(ring->fd, bytes, first_part, offset_of(ring, entry->position)) &&
	       fd_write_at(ring->fd, bytes + first_part, size - first_part, RING_PAGE_SIZE);
}

bool ring_file_append(RingFile *ring, GBytes *block)
{
	const void *bytes = g_bytes_get_data(block, NULL);
	RingEntry entry = { .position = ring->state.head,
		            .previous_segment = ring->state.segment,
		            .previous_end_ns = ring->state.end_ns };

	block_header_parse(bytes, &entry.block);
	/* The floor rises first, so that nobody takes what is half overwritten for damage. */
	make_room(ring, &entry);
	if (!ring_file_write_header(ring) || !write_entry(ring, &entry, bytes))
		return false;
	step_over(&ring->state, &entry);
	return ring_file_write_header(ring);
}
