#include "converter/collect/archive_indexes.h"

#include <errno.h>
#include <unistd.h>

#include "common/base/fd.h"
#include "converter/import/stk/index/index_file.h"

static void note_size(ArchiveIndexes *indexes, ArchiveFile *file, uint64_t size)
{
	indexes->size += size - file->index_size;
	file->index_size = size;
}

void archive_indexes_take_stock(ArchiveIndexes *indexes, ArchiveFile *file)
{
	g_autofree char *path = trace_index_path(file->path);
	struct stat status;

	if (lstat(path, &status) == 0 && S_ISREG(status.st_mode))
		note_size(indexes, file, status.st_size);
	archive_indexes_want(indexes, file, INDEX_ALL);
}

static void delete_index_of(const ArchiveIndexes *indexes, const char *trace_name)
{
	g_autofree char *name = trace_index_path(trace_name);

	archive_folder_delete(indexes->folder, name, NULL);
}

void archive_indexes_delete_orphan(const ArchiveIndexes *indexes, const char *host,
                                   const char *name, const GRegex *traces)
{
	if (*name != '.' || !g_str_has_suffix(name + 1, INDEX_SUFFIX))
		return;
	g_autofree char *trace = g_strndup(name + 1, strlen(name + 1) - strlen(INDEX_SUFFIX));
	g_autofree char *inside = g_build_filename(host, trace, NULL);

	if (g_regex_match(traces, trace, 0, NULL) &&
	    faccessat(indexes->folder->fd, inside, F_OK, 0) < 0 && errno == ENOENT)
		delete_index_of(indexes, inside);
}

void archive_indexes_delete(const ArchiveIndexes *indexes, const ArchiveFile *file)
{
	delete_index_of(indexes, archive_file_name(file));
}

static void end_waiting(ArchiveIndexes *indexes, ArchiveFile *file)
{
	if (file->index_end)
		g_queue_unlink(&indexes->waiting, &file->index_link);
	file->index_end = 0;
}

void archive_indexes_forget(ArchiveIndexes *indexes, ArchiveFile *file)
{
	end_waiting(indexes, file);
	note_size(indexes, file, 0);
	if (indexes->current == file)
		indexes->current = NULL;
}

void archive_indexes_want(ArchiveIndexes *indexes, ArchiveFile *file, uint64_t end)
{
	if (!file->size || (file->is_beyond_index && end != INDEX_ALL))
		return;
	end_waiting(indexes, file);
	file->index_end = end;
	file->index_link.data = file;
	g_queue_push_head_link(&indexes->waiting, &file->index_link);
}

static bool open_both(ArchiveFolder *folder, const ArchiveFile *file, IndexJob *job)
{
	g_autofree char *name = trace_index_path(archive_file_name(file));

	/* A folder that has gone is made again for a block, and not for this. */
	if (access(file->path, F_OK) < 0)
		return false;
	auto_fd int trace = archive_folder_open(folder, archive_file_name(file), 0, NULL);

	if (trace < 0 || fstat(trace, &job->trace) < 0)
		return false;
	job->index_fd = archive_folder_open(folder, name, 0, NULL);
	if (job->index_fd < 0)
		job->index_fd = archive_folder_open(folder, name, DESTINATION_NEW, NULL);
	if (job->index_fd >= 0)
		job->trace_fd = fd_steal(&trace);
	return job->index_fd >= 0;
}

bool archive_indexes_begin_job(ArchiveIndexes *indexes, IndexJob *job)
{
	while (!indexes->current && indexes->waiting.head) {
		ArchiveFile *file = indexes->waiting.head->data;

		*job = (IndexJob){ -1, -1, .end = file->index_end };
		end_waiting(indexes, file);
		if (open_both(indexes->folder, file, job))
			indexes->current = file;
	}
	return indexes->current;
}

void archive_indexes_end_job(ArchiveIndexes *indexes, IndexJob *job)
{
	ArchiveFile *file = g_steal_pointer(&indexes->current);
	struct stat index;

	if (file && fstat(job->index_fd, &index) == 0) {
		file->is_beyond_index = job->is_impossible;
		note_size(indexes, file, index.st_size);
		if (!index.st_size)
			archive_indexes_delete(indexes, file);
	}
	fd_clear(&job->trace_fd);
	fd_clear(&job->index_fd);
}
