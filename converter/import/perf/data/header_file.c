/* Finds the sections of a perf.data file that was not piped. */
#include "common/base/error.h"
#include "common/base/fd.h"
#include "converter/import/perf/data/header.h"

enum {
	FILE_HEADER_SIZE = 104,
	SECTION_SIZE = 16,
	MAX_SECTION_BYTES = 64 << 20,
	MAX_SLACK = 64 << 10,
	FEATURE_FOLDER = 24,
};

typedef struct {
	int fd;
	uint64_t size;
	uint64_t budget; /* sections may overlap, so their sizes could add up to anything */
	GPtrArray *buffers;
	uint64_t end; /* of the sections that were read */
} File;

static Cursor load(File *file, uint64_t offset, uint64_t size)
{
	if (size > file->budget || offset > file->size || size > file->size - offset)
		return (Cursor){ .failed = true };
	void *bytes = g_malloc(size + 1);

	file->budget -= size;
	file->end = MAX(file->end, offset + size);
	g_ptr_array_add(file->buffers, bytes);
	return (Cursor){ bytes, size, .failed = !fd_read_at(file->fd, bytes, size, offset) };
}

/* Follows the offset and size that come next. */
static Cursor load_section(File *file, Cursor *cursor)
{
	uint64_t offset = cursor_u64(cursor), size = cursor_u64(cursor);

	return cursor->failed ? *cursor : load(file, offset, size);
}

/* perf may leave some bytes after its last section. */
static uint64_t find_joined_recording(File *file)
{
	uint64_t start = file->end;
	Cursor rest = load(file, start, MIN(file->size - start, MAX_SLACK));
	const uint8_t *magic =
		rest.failed ? NULL : memmem(rest.data, rest.size, PERF_MAGIC, strlen(PERF_MAGIC));

	return magic ? start + (magic - rest.data) : 0;
}

/* Gives false for the first file of a folder, whose samples are in the others. */
static bool read_footer(PerfHeader *header, File *file, uint64_t features)
{
	Cursor table = load(file, header->data_offset + header->data_size,
	                    (uint64_t)SECTION_SIZE * __builtin_popcountll(features));

	for (; features; features &= features - 1) {
		unsigned number = __builtin_ctzll(features);
		Cursor feature = load_section(file, &table);

		header->lacks_footer |= feature.failed;
		if (number == FEATURE_FOLDER && cursor_u64(&feature))
			return false;
		perf_header_add_feature(header, number, feature);
	}
	header->joined_at = find_joined_recording(file);
	return true;
}

bool perf_header_read_file(PerfHeader *header, int fd, uint64_t size, const char *name,
                           GError **error)
{
	g_autoptr(GPtrArray) buffers = g_ptr_array_new_with_free_func(g_free);
	File file = { fd, size, MAX_SECTION_BYTES, .buffers = buffers };
	Cursor fields = load(&file, 0, FILE_HEADER_SIZE);

	cursor_seek(&fields, PERF_PIPE_HEADER_SIZE);
	uint64_t entry_size = cursor_u64(&fields);
	Cursor entries = load_section(&file, &fields);
	header->data_offset = cursor_u64(&fields);
	header->data_size = cursor_u64(&fields);
	cursor_bytes(&fields, SECTION_SIZE);
	uint64_t features = cursor_u64(&fields);

	bool is_sound = header->data_offset >= FILE_HEADER_SIZE && header->data_offset <= size;
	do {
		Cursor attributes = cursor_slice(&entries, entry_size - SECTION_SIZE);
		Cursor ids = load_section(&file, &entries);

		is_sound &= !ids.failed && perf_events_add(&header->events, attributes, ids);
	} while (is_sound && cursor_remaining(&entries));
	if (!is_sound)
		return fail(
			error, ERROR_CORRUPT,
			"%s: the header is damaged, cut short or past the limit of 1,024 events, "
			"so no record can be read; copy it again from its source",
			name);
	header->is_unfinished = !header->data_size;
	if (header->is_unfinished)
		header->data_size = UINT64_MAX;
	else if (!read_footer(header, &file, features))
		return fail(error, ERROR_UNSUPPORTED,
		            "%s was recorded with --threads, so its samples are in other files; "
		            "convert the output of 'perf script'",
		            name);
	return true;
}
