#include "converter/import/stk/index/index_file.h"

#include <zlib.h>

#include "common/base/clock.h"
#include "common/base/fd.h"
#include "common/trace/decoder.h"
#include "common/trace/scanner.h"
#include "converter/import/shared/file_range.h"
#include "converter/import/stk/index/gathering.h"

enum { CHUNK_SIZE = 64 << 10 };

char *trace_index_path(const char *trace_path)
{
	const char *slash = strrchr(trace_path, '/'), *name = slash ? slash + 1 : trace_path;

	return g_strdup_printf("%.*s.%s" INDEX_SUFFIX, (int)(name - trace_path), trace_path, name);
}

TraceIndex *trace_index_read(int fd, int64_t size)
{
	if (size <= 0 || size > INDEX_MAX_SIZE)
		return NULL;
	g_autofree void *bytes = g_malloc(size);

	return fd_read_at(fd, bytes, size, 0) ? trace_index_decode(cursor_over(bytes, size)) : NULL;
}

void trace_index_stamp(TraceIndex *index, const struct stat *trace)
{
	bool fits = trace->st_mtim.tv_sec >= 0 && trace->st_mtim.tv_sec < INT64_MAX / NS_PER_SECOND;

	index->modified_ns =
		fits ? trace->st_mtim.tv_sec * NS_PER_SECOND + trace->st_mtim.tv_nsec : 0;
}

/* tar keeps only the seconds. */
bool trace_index_is_current(const TraceIndex *index, const struct stat *trace)
{
	return index->modified_ns && index->size == trace->st_size &&
	       index->modified_ns / NS_PER_SECOND == trace->st_mtim.tv_sec &&
	       (index->modified_ns % NS_PER_SECOND == trace->st_mtim.tv_nsec ||
	        !trace->st_mtim.tv_nsec);
}

static bool matches(const TraceIndex *index, int trace_fd)
{
	g_autofree uint8_t *chunk = g_malloc(CHUNK_SIZE);
	uint32_t crc = 0;

	for (int64_t offset = 0; offset < index->size; offset += CHUNK_SIZE) {
		size_t size = MIN(index->size - offset, CHUNK_SIZE);

		if (!fd_read_at(trace_fd, chunk, size, offset))
			return false;
		crc = crc32(crc, chunk, size);
	}
	return crc == index->crc;
}

/* A file of another kind would be cut short, or not, by what other files hold. */
static bool take_file_header(TraceIndex *index, int fd)
{
	g_autoptr(GBytes) expected = trace_open_ended_file_header();
	uint8_t header[TRACE_FILE_HEADER_SIZE];

	if (!fd_read_at(fd, header, sizeof header, 0))
		return false;
	index->size = sizeof header;
	index->crc = crc32(0, header, sizeof header);
	return memcmp(header, g_bytes_get_data(expected, NULL), sizeof header) == 0;
}

typedef struct {
	TraceIndex *index;
	TraceDecoder *decoder;
	IndexGathering *gathering; /* NULL until a segment begins */
} Extension;

static IndexPart *last_part(const TraceIndex *index)
{
	return index->parts->len ? index->parts->pdata[index->parts->len - 1] : NULL;
}

static IndexSegment *last_segment(const TraceIndex *index)
{
	GArray *rows = index->parts->len ? last_part(index)->tables[INDEX_SEGMENTS] : NULL;

	return rows ? &g_array_index(rows, IndexSegment, rows->len - 1) : NULL;
}

/* Whether a reader would see no gap between the index's last block and this one. */
static bool follows(const TraceIndex *index, const BlockHeader *header, int64_t start_ns)
{
	const IndexSegment *last = last_segment(index);
	bool is_stand_in = header->flags & BLOCK_STAND_IN;

	if (!last)
		return true;
	uint64_t next = (uint64_t)last->last_sequence + 1;

	if (header->run_id != index->run_id)
		return false;
	if (!(header->flags & BLOCK_FIRST_OF_SEGMENT))
		return header->sequence == next && !is_stand_in && !last->is_stand_in;
	return header->sequence == next ||
	       (is_stand_in && header->sequence > next && start_ns <= last->covered.to_ns);
}

static bool begin_segment(Extension *extension, const BlockHeader *header, int64_t start_ns)
{
	TraceIndex *index = extension->index;
	GBytes *opening = trace_decoder_segment(extension->decoder)->opening;
	IndexPart *part = last_part(index);
	IndexSegment row = { .offset = index->size,
		             .first_sequence = (int64_t)header->sequence,
		             .is_stand_in = (header->flags & BLOCK_STAND_IN) != 0,
		             .covered.from_ns = start_ns };

	if (!part || !g_bytes_equal(opening, part->segment->opening)) {
		g_clear_pointer(&extension->gathering, index_gathering_free);
		part = trace_index_add_part(index, cursor_over(g_bytes_get_data(opening, NULL),
		                                               g_bytes_get_size(opening)));
	}
	if (!part)
		return false;
	extension->gathering = extension->gathering ?: index_gathering_new(part);
	index->run_id = header->run_id;
	g_array_append_val(part->tables[INDEX_SEGMENTS], row);
	return true;
}

static bool take_block(Extension *extension, const ScannedBlock *block)
{
	const BlockHeader *header = &block->header;
	TraceIndex *index = extension->index;
	bool is_first = header->flags & BLOCK_FIRST_OF_SEGMENT;
	int64_t start_ns;

	if ((!is_first && !extension->gathering) ||
	    !trace_decoder_open(extension->decoder, header, block->bytes + BLOCK_HEADER_SIZE,
	                        &start_ns) ||
	    start_ns > header->end_ns || !follows(index, header, start_ns) ||
	    (is_first && !begin_segment(extension, header, start_ns)))
		return false;
	IndexSegment *segment = last_segment(index);
	RecordVisitor visitor = index_gathering_visitor(extension->gathering, header);

	segment->size += (int64_t)block_size(header);
	segment->last_sequence = (int64_t)header->sequence;
	segment->covered.to_ns = header->end_ns;
	index->size += (int64_t)block_size(header);
	index->crc = crc32(index->crc, block->bytes, block_size(header));
	return trace_decoder_visit(extension->decoder, &visitor) &&
	       !index_gathering_is_full(extension->gathering);
}

static bool extend(TraceIndex *index, int trace_fd, int64_t end)
{
	if (!index->size && !take_file_header(index, trace_fd))
		return false;
	if (end <= index->size)
		return end == index->size && index->parts->len;
	int64_t start = index->size;
	ByteSource source = file_range_source(&(FileRange){ "a trace", trace_fd, start, end });
	g_autoptr(TraceScanner) scanner = trace_scanner_new(&source);
	g_autoptr(TraceDecoder) decoder = trace_decoder_new();
	Extension extension = { index, decoder, NULL };
	ScannedBlock block;
	bool is_sound = true;

	index->modified_ns = 0;
	while (is_sound && index->size < end)
		is_sound = trace_scanner_next(scanner, &block, NULL) && block.bytes &&
		           start + (int64_t)block.offset == index->size &&
		           take_block(&extension, &block);
	index_gathering_free(extension.gathering);
	return is_sound;
}

TraceIndex *trace_index_update(TraceIndex *old, int trace_fd, int64_t end, bool compares)
{
	g_autoptr(TraceIndex) known = old, anew = trace_index_new();

	if (known && (!compares || matches(known, trace_fd)) && extend(known, trace_fd, end))
		return g_steal_pointer(&known);
	return extend(anew, trace_fd, end) ? g_steal_pointer(&anew) : NULL;
}
