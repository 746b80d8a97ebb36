#include "agent/snapshot/copy.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "agent/snapshot/folder.h"
#include "agent/snapshot/mark.h"
#include "common/base/error.h"
#include "common/base/fd.h"
#include "common/trace/ring_reader.h"

#define RING_NAME "the ring"

enum { MAX_SNAPSHOT_SIZE = 32 << 20, ROOM_FOR_NOTES = 16 << 10 };

static const FolderLimits LIMITS = { .count = 32, .size = 256 << 20, .spared_size = 256 << 20 };

typedef struct {
	Destination place;
	int fd;
	char *temporary_name;
} Draft;

static void draft_clear(Draft *draft)
{
	if (draft->temporary_name)
		unlinkat(draft->place.at.folder, draft->temporary_name, 0);
	g_free(draft->temporary_name);
	fd_clear(&draft->fd);
	destination_clear(&draft->place);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Draft, draft_clear)

static bool refuse(GError **error)
{
	return fail(error, ERROR_FAILED, "%s", g_strerror(errno));
}

/* With no name it vanishes even if the agent is killed, but not every file system can do that. */
static bool draft_open(Draft *draft, const char *path, GError **error)
{
	if (!destination_init(&draft->place, AT_FDCWD, path,
	                      DESTINATION_NEW | DESTINATION_MAKE_FOLDERS, error))
		return false;
	int folder = draft->place.at.folder, flags = O_WRONLY | O_CLOEXEC, mode = S_IRUSR | S_IWUSR;

	draft->fd = openat(folder, ".", flags | O_TMPFILE, mode);
	if (draft->fd < 0 && errno == EOPNOTSUPP) {
		g_autofree char *unique = g_uuid_string_random();

		draft->temporary_name = g_strconcat(".snapshot-", unique, NULL);
		draft->fd = openat(folder, draft->temporary_name, flags | O_CREAT | O_EXCL, mode);
	}
	return draft->fd >= 0 || refuse(error);
}

/* A link never replaces a file. */
static bool draft_publish(const Draft *draft, GError **error)
{
	const PathWalk *at = &draft->place.at;

	destination_give(&draft->place, draft->fd);
	return (fsync(draft->fd) == 0 && linkat(AT_FDCWD, fd_path(draft->fd).text, at->folder,
	                                        at->name, AT_SYMLINK_FOLLOW) == 0) ||
	       refuse(error);
}

static bool write_bytes(int fd, GBytes *bytes)
{
	return fd_write_all(fd, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
}

/* It begins at the first sound segment. Later damage shows as blocks that are missing. */
static bool copy_blocks(RingReader *reader, int fd, const GPtrArray *notes, GError **error)
{
	ByteSource source = ring_reader_source(reader);
	g_autoptr(TraceScanner) scanner = trace_scanner_new(&source);
	g_autoptr(GBytes) header = trace_open_ended_file_header();
	g_autoptr(GBytes) first = NULL;
	ScannedBlock block;

	while (trace_scanner_next(scanner, &block, error)) {
		if (!block.bytes)
			return first || fail(error, ERROR_FAILED, RING_NAME " is empty");
		if (first && !fd_write_all(fd, block.bytes, block_size(&block.header)))
			return refuse(error);
		if (!first && (first = mark_block(&block, notes)) &&
		    !(write_bytes(fd, header) && write_bytes(fd, first)))
			return refuse(error);
	}
	return false;
}

static bool fill(const Draft *draft, int ring, const Order *order, GError **error)
{
	RingQuery query = { .last_ns = order->past_ns,
		            .most_bytes = MAX_SNAPSHOT_SIZE - ROOM_FOR_NOTES };
	RingFile file;

	if (!ring_file_init(&file, ring, RING_NAME, error))
		return false;
	RingRange range = ring_range_find(&file, &query);

	ring_file_clear(&file);
	if (!snapshot_folder_make_room(&draft->place, range.end - range.begin + ROOM_FOR_NOTES,
	                               &LIMITS, error))
		return false;
	g_autoptr(RingReader) reader = ring_reader_new(ring, RING_NAME, &query, error);

	return reader && copy_blocks(reader, draft->fd, order->notes, error);
}

bool snapshot_check_folder(const char *folder, GError **error)
{
	g_autofree char *path = snapshot_folder_path(folder, "trial");
	g_auto(Draft) draft = { .fd = -1 };

	return draft_open(&draft, path, error);
}

char *snapshot_write(int ring, const char *folder, const Order *order, GError **error)
{
	g_autofree char *path = snapshot_folder_path(folder, order->kind);
	g_auto(Draft) draft = { .fd = -1 };

	if (draft_open(&draft, path, error) && fill(&draft, ring, order, error) &&
	    draft_publish(&draft, error))
		return g_steal_pointer(&path);
	g_prefix_error(error, "cannot write %s: ", path);
	return NULL;
}
