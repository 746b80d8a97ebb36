#include "converter/collect/archive.h"

#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/error.h"
#include "common/base/fd.h"
#include "common/base/log.h"
#include "converter/import/stk/index/index_file.h"

#define HOST_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._-"

enum { MAX_HOST_SIZE = 128, NAMES_TO_TRY = 16 };

struct Archive {
	const ArchiveConfig *config;
	ArchiveFolder folder;
	GQueue files;       /* by the time of their last block */
	GHashTable *newest; /* of each run */
	uint64_t size;      /* less the indexes */
	ArchiveIndexes indexes;
};

static ArchiveFile *add_file(Archive *archive, char *path, char *run, uint64_t first_sequence)
{
	ArchiveFile *file = g_new(ArchiveFile, 1), *other = archive_find(archive, run);

	*file = (ArchiveFile){ .link = { .data = file },
		               .path = path,
		               .run = run,
		               .first_sequence = first_sequence,
		               .written_ns = clock_ns(CLOCK_REALTIME) };
	g_queue_push_tail_link(&archive->files, &file->link);
	if (!other || other->first_sequence <= first_sequence)
		g_hash_table_replace(archive->newest, run, file);
	return file;
}

static void forget_file(Archive *archive, ArchiveFile *file)
{
	if (archive_find(archive, file->run) == file)
		g_hash_table_remove(archive->newest, file->run);
	g_queue_unlink(&archive->files, &file->link);
	archive_indexes_forget(&archive->indexes, file);
	archive->size -= file->size;
	g_free(file->path);
	g_free(file->run);
	g_free(file);
}

static bool is_folder(const char *path)
{
	struct stat status;

	return lstat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static void take_stock_of_host(Archive *archive, const char *host, const GRegex *own_name)
{
	g_autofree char *folder = g_build_filename(archive->config->folder, host, NULL);
	g_autoptr(GDir) listing = is_folder(folder) ? g_dir_open(folder, 0, NULL) : NULL;

	for (const char *name; listing && (name = g_dir_read_name(listing));) {
		g_autofree char *path = g_build_filename(folder, name, NULL);
		g_autoptr(GMatchInfo) match = NULL;
		struct stat status;

		archive_indexes_delete_orphan(&archive->indexes, host, name, own_name);
		if (!g_regex_match(own_name, name, 0, &match) || lstat(path, &status) < 0 ||
		    !S_ISREG(status.st_mode))
			continue;
		g_autofree char *run = g_match_info_fetch(match, 1);
		g_autofree char *sequence = g_match_info_fetch(match, 2);
		ArchiveFile *file =
			add_file(archive, g_steal_pointer(&path), g_strconcat(host, "/", run, NULL),
		                 g_ascii_strtoull(sequence, NULL, 10));

		file->written_ns = status.st_mtim.tv_sec * NS_PER_SECOND + status.st_mtim.tv_nsec;
		archive_note_size(archive, file, status.st_size);
	}
}

static int compare_age(const void *a, const void *b, G_GNUC_UNUSED void *context)
{
	const ArchiveFile *one = a, *other = b;

	if (one->written_ns != other->written_ns)
		return one->written_ns < other->written_ns ? -1 : 1;
	return (one->first_sequence > other->first_sequence) -
	       (one->first_sequence < other->first_sequence);
}

static bool take_stock(Archive *archive, GError **error)
{
	g_autoptr(GDir) listing = g_dir_open(archive->config->folder, 0, error);
	g_autoptr(GRegex) own_name = g_regex_new(COLLECTED_NAME, G_REGEX_RAW, 0, NULL);

	for (const char *host; listing && (host = g_dir_read_name(listing));)
		take_stock_of_host(archive, host, own_name);
	g_queue_sort(&archive->files, compare_age, NULL);
	for (GList *link = archive->files.head; link; link = link->next)
		archive_indexes_take_stock(&archive->indexes, link->data);
	return listing != NULL;
}

Archive *archive_open(const ArchiveConfig *config, GError **error)
{
	Archive *archive = g_new(Archive, 1);

	*archive =
		(Archive){ .config = config, .newest = g_hash_table_new(g_str_hash, g_str_equal) };
	archive->indexes.folder = &archive->folder;
	if (archive_folder_init(&archive->folder, config->folder, error) &&
	    take_stock(archive, error))
		return archive;
	archive_free(archive);
	return NULL;
}

void archive_free(Archive *archive)
{
	if (!archive)
		return;
	while (archive->files.head)
		forget_file(archive, archive->files.head->data);
	g_hash_table_unref(archive->newest);
	archive_folder_clear(&archive->folder);
	g_free(archive);
}

char *archive_name_run(const char *host, size_t host_size, uint64_t run_id)
{
	g_autofree char *name =
		host_size && *host ? g_strndup(host, MIN(host_size, MAX_HOST_SIZE)) : g_strdup("_");

	g_strcanon(name, HOST_CHARACTERS, '_');
	/* Not "..", not hidden, and not an option to a program. */
	if (!g_ascii_isalnum(name[0]))
		name[0] = '_';
	return g_strdup_printf("%s/%016" PRIx64, name, run_id);
}

ArchiveFile *archive_find(const Archive *archive, const char *run)
{
	return g_hash_table_lookup(archive->newest, run);
}

int archive_open_file(Archive *archive, const ArchiveFile *file, GError **error)
{
	return archive_folder_open(&archive->folder, archive_file_name(file), 0, error);
}

static char *name_file(const char *run, const BlockHeader *first, int later_seconds)
{
	g_autofree char *host = g_path_get_dirname(run);
	g_autoptr(GDateTime) time =
		g_date_time_new_from_unix_utc(first->end_ns / NS_PER_SECOND + later_seconds);
	g_autofree char *stamp = g_date_time_format(time, "%Y%m%dT%H%M%SZ");

	return g_strdup_printf("%s/%s-%016" PRIx64 "-%" PRIu64 ".stk", host, stamp, first->run_id,
	                       first->sequence);
}

ArchiveFile *archive_create(Archive *archive, const char *run, const BlockHeader *first,
                            GError **error)
{
	g_autoptr(GError) failure = NULL;

	/* What has replaced the run's file has the very name that the new one would get. */
	for (int i = 0; i < NAMES_TO_TRY && (!failure || failure->code == ERROR_LIMIT); i++) {
		g_autofree char *name = name_file(run, first, i);

		g_clear_error(&failure);
		auto_fd int fd =
			archive_folder_open(&archive->folder, name,
		                            DESTINATION_NEW | DESTINATION_MAKE_FOLDERS, &failure);
		if (fd >= 0)
			return add_file(archive,
			                g_build_filename(archive->config->folder, name, NULL),
			                g_strdup(run), first->sequence);
	}
	g_propagate_error(error, g_steal_pointer(&failure));
	return NULL;
}

void archive_note_size(Archive *archive, ArchiveFile *file, uint64_t size)
{
	archive->size += size - file->size;
	file->size = size;
}

/* The file is open only for this moment, so that an agent costs one descriptor and not two. */
bool archive_append(Archive *archive, ArchiveFile *file, const void *block, size_t size,
                    GError **error)
{
	auto_fd int fd = archive_open_file(archive, file, error);
	g_autoptr(GBytes) header = file->size ? NULL : trace_open_ended_file_header();
	uint64_t offset = file->size ?: TRACE_FILE_HEADER_SIZE;

	if (fd < 0)
		return false;
	if (lseek(fd, 0, SEEK_END) != (off_t)file->size)
		return fail(error, ERROR_FAILED, "%s was emptied or replaced", file->path);
	if ((header && !fd_write_at(fd, g_bytes_get_data(header, NULL), offset, 0)) ||
	    !fd_write_at(fd, block, size, offset)) {
		error_set_from_errno(error, "cannot write %s", file->path);
		if (ftruncate(fd, (off_t)file->size) < 0)
			log_warning("%s ends with part of a block", file->path);
		return false;
	}
	archive_note_size(archive, file, offset + size);
	file->written_ns = clock_ns(CLOCK_REALTIME);
	g_queue_unlink(&archive->files, &file->link);
	g_queue_push_tail_link(&archive->files, &file->link);
	return true;
}

ArchiveFile *archive_forget_missing(Archive *archive, ArchiveFile *file)
{
	GList *link = file->link.prev;

	while (link && !g_str_equal(((ArchiveFile *)link->data)->run, file->run))
		link = link->prev;
	ArchiveFile *earlier = link ? link->data : NULL;

	archive_indexes_delete(&archive->indexes, file);
	forget_file(archive, file);
	if (earlier)
		g_hash_table_replace(archive->newest, earlier->run, earlier);
	return earlier;
}

ArchiveIndexes *archive_indexes(Archive *archive)
{
	return &archive->indexes;
}

static void delete_file(Archive *archive, ArchiveFile *file)
{
	g_autoptr(GError) error = NULL;

	archive_indexes_delete(&archive->indexes, file);
	if (!archive_folder_delete(&archive->folder, archive_file_name(file), &error) &&
	    error->code != ERROR_ABSENT)
		log_warning("cannot delete %s: %s", file->path, error->message);
	forget_file(archive, file);
}

static bool is_too_large(const Archive *archive)
{
	return archive->config->max_size &&
	       archive->size + archive->indexes.size > archive->config->max_size;
}

bool archive_prune(Archive *archive)
{
	int64_t max_age_ns = archive->config->max_age_ns ?: INT64_MAX;
	int64_t now_ns = clock_ns(CLOCK_REALTIME);

	for (GList *link = archive->files.head; link;) {
		ArchiveFile *file = link->data;

		if (!is_too_large(archive) && now_ns - file->written_ns <= max_age_ns)
			break;
		link = link->next;
		if (!file->is_in_use)
			delete_file(archive, file);
	}
	return !is_too_large(archive);
}
