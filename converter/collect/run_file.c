#include "converter/collect/run_file.h"

#include <errno.h>
#include <unistd.h>

#include "common/base/error.h"
#include "common/base/fd.h"
#include "common/base/log.h"
#include "common/trace/scanner.h"
#include "converter/import/shared/file_range.h"

static void advance(RunFile *run_file, const BlockHeader *header, uint64_t offset)
{
	RunTail *tail = &run_file->tail;

	if (header->flags & BLOCK_FIRST_OF_SEGMENT) {
		tail->segment_offset = offset;
		tail->segment_sequence = header->sequence;
	}
	if (offset == TRACE_FILE_HEADER_SIZE)
		run_file->first_ns = header->end_ns;
	tail->end_ns = header->end_ns;
	run_position_advance(&tail->position, header);
}

/* Finds the end of the last block that a reader can use, or 0. */
static bool scan(RunFile *run_file, FileRange *range, uint64_t *end, GError **error)
{
	ByteSource source = file_range_source(range);
	g_autoptr(TraceScanner) scanner = trace_scanner_new(&source);
	ScannedBlock block;

	while (trace_scanner_next(scanner, &block, error)) {
		if (!block.bytes)
			return true;
		if (block.header.flags & BLOCK_FIRST_OF_SEGMENT || block.offset == *end) {
			advance(run_file, &block.header, block.offset);
			*end = block.offset + block_size(&block.header);
		}
	}
	return false;
}

/* After a power cut a new file may be empty or all zeros. */
static bool has_header(int fd)
{
	char magic[TRACE_FILE_MAGIC_SIZE];

	if (!fd_read_at(fd, magic, sizeof magic, 0))
		return errno != ENODATA;
	return memcmp(magic, (char[sizeof magic]){ 0 }, sizeof magic) != 0;
}

/* After a power cut, a file with a header may still lack its first block. */
static bool is_foreign(int fd, uint64_t run_id)
{
	uint8_t start[TRACE_FILE_HEADER_SIZE + BLOCK_HEADER_SIZE];
	BlockHeader first;

	if (has_header(fd) && fd_read_at(fd, start, TRACE_FILE_MAGIC_SIZE, 0) &&
	    memcmp(start, TRACE_FILE_MAGIC, TRACE_FILE_MAGIC_SIZE) != 0)
		return true;
	return fd_read_at(fd, start, sizeof start, 0) &&
	       block_header_parse(start + TRACE_FILE_HEADER_SIZE, &first) != BLOCK_INVALID &&
	       first.run_id != run_id;
}

static bool recover(RunFile *run_file, ArchiveFile *file, GError **error)
{
	g_autoptr(GError) failure = NULL;
	auto_fd int fd = archive_open_file(run_file->archive, file, &failure);
	uint64_t end = 0;

	if (fd < 0 || is_foreign(fd, run_file->tail.position.run_id)) {
		if (failure)
			log_warning("%s; its run carries on in a new file", failure->message);
		else
			log_warning("%s was replaced; its run carries on in a new file",
			            file->path);
		fd_clear(&fd);
		ArchiveFile *earlier = archive_forget_missing(run_file->archive, file);

		return !earlier || recover(run_file, earlier, error);
	}
	if (lseek(fd, 0, SEEK_END) < (off_t)file->size)
		log_warning("%s was emptied or cut short; its run carries on in it", file->path);
	run_file->tail.position.next_sequence = file->first_sequence;
	if (has_header(fd) &&
	    !scan(run_file, &(FileRange){ file->path, fd, 0, UINT64_MAX }, &end, error))
		return false;
	if (ftruncate(fd, (off_t)end) < 0)
		return fail_errno(error, "cannot write %s", file->path);
	archive_note_size(run_file->archive, file, end);
	file->is_in_use = true;
	run_file->file = file;
	return true;
}

bool run_file_init(RunFile *run_file, Archive *archive, char *run, uint64_t run_id, GError **error)
{
	ArchiveFile *file = archive_find(archive, run);

	*run_file = (RunFile){ .archive = archive, .run = run, .tail.position.run_id = run_id };
	return !file || recover(run_file, file, error);
}

static void leave_file(RunFile *run_file)
{
	if (!run_file->file)
		return;
	run_file->file->is_in_use = false;
	archive_indexes_want(archive_indexes(run_file->archive), run_file->file, INDEX_ALL);
	run_file->file = NULL;
}

void run_file_clear(RunFile *run_file)
{
	leave_file(run_file);
	g_clear_pointer(&run_file->run, g_free);
}

bool run_file_add(RunFile *run_file, const BlockHeader *header, const void *block, GError **error)
{
	if (run_file_will_rotate(run_file, header)) {
		/* If it stays empty, its name still tells where the run has to resume. */
		ArchiveFile *next = archive_create(run_file->archive, run_file->run, header, error);

		if (!next)
			return false;
		leave_file(run_file);
		next->is_in_use = true;
		run_file->file = next;
		run_file->is_full = false;
	}
	if (!archive_append(run_file->archive, run_file->file, block, block_size(header), error))
		return false;
	uint64_t offset = run_file->file->size - block_size(header);

	advance(run_file, header, offset);
	if (header->flags & BLOCK_FIRST_OF_SEGMENT && offset > TRACE_FILE_HEADER_SIZE)
		archive_indexes_want(archive_indexes(run_file->archive), run_file->file, offset);
	return true;
}
