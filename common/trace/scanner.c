#include "common/trace/scanner.h"

#include "common/base/cursor.h"
#include "common/base/error.h"

enum {
	FIRST_CAPACITY = 64 << 10,
	MIN_RECOGNIZED_SIZE = 4,
	/* How many times over the input may be checksummed in vain. */
	MAX_WASTE_FACTOR = 4,
};

struct TraceScanner {
	const ByteSource *source;
	uint8_t *buffer;
	size_t capacity;
	size_t start; /* of the bytes not yet consumed */
	size_t end;
	uint64_t offset; /* of `start`, in the input */
	uint64_t wasted;
	bool source_ended;
	bool open_ended;
};

TraceScanner *trace_scanner_new(const ByteSource *source)
{
	TraceScanner *scanner = g_new(TraceScanner, 1);

	*scanner = (TraceScanner){ .source = source,
		                   .buffer = g_malloc(FIRST_CAPACITY),
		                   .capacity = FIRST_CAPACITY };
	return scanner;
}

void trace_scanner_free(TraceScanner *scanner)
{
	if (scanner)
		g_free(scanner->buffer);
	g_free(scanner);
}

/* Also if the bytes end before the magic does. */
static bool begins_like(const uint8_t *bytes, size_t size, const char *magic)
{
	return memcmp(bytes, magic, MIN(size, strlen(magic))) == 0;
}

bool trace_recognizes(const uint8_t *start, size_t size)
{
	BlockHeader header;

	if (size < MIN_RECOGNIZED_SIZE)
		return false;
	return begins_like(start, size, TRACE_FILE_MAGIC) ||
	       begins_like(start, size, BLOCK_MAGIC) ||
	       (size >= TRACE_FILE_HEADER_SIZE + BLOCK_HEADER_SIZE &&
	        block_header_parse(start + TRACE_FILE_HEADER_SIZE, &header) != BLOCK_INVALID);
}

static size_t available(const TraceScanner *scanner)
{
	return scanner->end - scanner->start;
}

static const uint8_t *unread(const TraceScanner *scanner)
{
	return scanner->buffer + scanner->start;
}

static void consume(TraceScanner *scanner, size_t size)
{
	scanner->start += size;
	scanner->offset += size;
}

/* Makes `size` bytes available, unless the input ends first. */
static bool fill(TraceScanner *scanner, size_t size, GError **error)
{
	/* With room for twice as much, moving bytes to the front takes linear time. */
	if (scanner->capacity < 2 * size) {
		scanner->capacity = 2 * size;
		scanner->buffer = g_realloc(scanner->buffer, scanner->capacity);
	}
	if (scanner->start + size > scanner->capacity) {
		memmove(scanner->buffer, unread(scanner), available(scanner));
		scanner->end -= scanner->start;
		scanner->start = 0;
	}
	while (available(scanner) < size && !scanner->source_ended) {
		ssize_t count = scanner->source->read(scanner->source->context,
		                                      scanner->buffer + scanner->end,
		                                      scanner->capacity - scanner->end, error);

		if (count < 0)
			return false;
		scanner->end += count;
		scanner->source_ended = count == 0;
	}
	return true;
}

static bool refuse_version(const TraceScanner *scanner, unsigned version, GError **error)
{
	return fail(error, ERROR_UNSUPPORTED,
	            "%s has trace format version %u, which is newer than this stacktap's (%d); "
	            "upgrade stacktap to read it",
	            scanner->source->name, version, TRACE_VERSION);
}

/* One may stand before any block, since traces can be joined with cat. */
static bool read_file_header(TraceScanner *scanner, GError **error)
{
	Cursor cursor = cursor_over(unread(scanner), TRACE_FILE_HEADER_SIZE);

	cursor_seek(&cursor, TRACE_FILE_MAGIC_SIZE);
	unsigned version = cursor_u16(&cursor);
	if (version > TRACE_VERSION)
		return refuse_version(scanner, version, error);
	scanner->open_ended = cursor_u16(&cursor) & TRACE_FILE_OPEN_ENDED;
	consume(scanner, TRACE_FILE_HEADER_SIZE);
	return true;
}

static void skip(TraceScanner *scanner, ScannedBlock *block, size_t size, bool is_cut)
{
	if (!block->skipped_size) {
		block->skipped_offset = scanner->offset;
		block->skipped_is_cut = is_cut;
	}
	block->skipped_size += size;
	consume(scanner, size);
}

/* Takes the block that starts here, or skips a byte or more. */
static bool try_block(TraceScanner *scanner, ScannedBlock *block, GError **error)
{
	if (available(scanner) < BLOCK_HEADER_SIZE) {
		skip(scanner, block, 1,
		     begins_like(unread(scanner), available(scanner), BLOCK_MAGIC) ||
		             begins_like(unread(scanner), available(scanner), TRACE_FILE_MAGIC));
		return true;
	}
	BlockStatus status = block_header_parse(unread(scanner), &block->header);
	if (status == BLOCK_NEWER)
		return refuse_version(scanner, block->header.version, error);
	if (status == BLOCK_INVALID) {
		skip(scanner, block, 1, false);
		return true;
	}

	size_t size = block_size(&block->header);
	if (!fill(scanner, size, error))
		return false;
	if (available(scanner) < size) {
		skip(scanner, block, 1, true);
	} else if (block_payload_is_intact(&block->header, unread(scanner) + BLOCK_HEADER_SIZE)) {
		block->bytes = unread(scanner);
	} else {
		/* A torn block may have others inside what it claims as its payload. */
		bool can_look_inside = scanner->wasted <
		                       MAX_WASTE_FACTOR * (scanner->offset + TRACE_MAX_STORED_SIZE);

		scanner->wasted += size;
		skip(scanner, block, can_look_inside ? 1 : size, false);
	}
	return true;
}

static bool check_start(TraceScanner *scanner, GError **error)
{
	if (!fill(scanner, TRACE_FILE_HEADER_SIZE + BLOCK_HEADER_SIZE, error))
		return false;
	return trace_recognizes(unread(scanner), available(scanner)) ||
	       fail(error, ERROR_UNSUPPORTED,
	            "%s is not a stacktap trace; give a .stk file from stacktap-agent",
	            scanner->source->name);
}

bool trace_scanner_next(TraceScanner *scanner, ScannedBlock *block, GError **error)
{
	*block = (ScannedBlock){ 0 };
	if (scanner->offset == 0 && !check_start(scanner, error))
		return false;
	while (!block->bytes) {
		if (!fill(scanner, BLOCK_HEADER_SIZE, error))
			return false;
		if (!available(scanner))
			break;
		bool at_file_header =
			available(scanner) >= TRACE_FILE_HEADER_SIZE &&
			!memcmp(unread(scanner), TRACE_FILE_MAGIC, TRACE_FILE_MAGIC_SIZE);
		if (at_file_header ? !read_file_header(scanner, error)
		                   : !try_block(scanner, block, error))
			return false;
	}
	block->offset = scanner->offset;
	block->open_ended = scanner->open_ended;
	if (block->bytes)
		consume(scanner, block_size(&block->header));
	return true;
}
