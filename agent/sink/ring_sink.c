#include "agent/sink/ring_sink.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "agent/sink/owned_file.h"
#include "common/base/clock.h"
#include "common/base/error.h"
#include "common/base/log.h"
#include "common/base/units.h"
#include "common/trace/ring_file.h"

#define SYNC_INTERVAL_NS (5 * NS_PER_SECOND)

typedef struct {
	Sink sink;
	OwnedFile file;
	RingFile ring;
	bool replaces_contents; /* which waits for the first block, in case sampling cannot start */

	GThreadPool *syncer;
	int64_t next_sync_ns;
	int sync_errno; /* atomic */
} RingSink;

bool ring_sink_parse_size(const char *path, const char *text, uint64_t *size, GError **error)
{
	if (!path || g_str_equal(path, "-"))
		return fail(error, ERROR_USAGE, "--ring needs a file: -o FILE");
	return parse_size("--ring", text, size, error) &&
	       ((*size >= RING_MIN_SIZE && *size <= RING_MAX_SIZE) ||
	        fail(error, ERROR_USAGE, "--ring: '%s' is not from 1M to 16T", text));
}

static bool refuse_write(const RingSink *sink, GError **error)
{
	return fail_errno(error, "cannot write %s", sink->file.name);
}

/* Asks first, because an allocation that fails fills the host's disk on its way. */
static bool check_space(const RingSink *sink, GError **error)
{
	struct statvfs disk;

	if (fstatvfs(sink->file.fd, &disk) < 0 || !disk.f_blocks)
		return true;
	uint64_t room = disk.f_bavail * disk.f_frsize + sink->file.status.st_blocks * S_BLKSIZE;

	return sink->ring.size <= room ||
	       fail(error, ERROR_FAILED,
	            "%s: the disk has room for %s, not for a ring of %s; choose a smaller --ring, "
	            "or another disk",
	            sink->file.name, format_size(room).text, format_size(sink->ring.size).text);
}

static bool allocate(const RingSink *sink, GError **error)
{
	return ring_file_allocate(&sink->ring) ||
	       fail_errno(error, "cannot set aside %s for %s", format_size(sink->ring.size).text,
	                  sink->file.name);
}

static bool begin(RingSink *sink, GError **error)
{
	if (!owned_file_make_private(&sink->file) ||
	    (sink->replaces_contents && ftruncate(sink->file.fd, 0) < 0))
		return refuse_write(sink, error);
	sink->file.has_begun = !sink->replaces_contents || allocate(sink, error);
	return sink->file.has_begun;
}

static void sync_in_background(gpointer task, G_GNUC_UNUSED gpointer unused)
{
	RingSink *sink = task;

	if (fdatasync(sink->file.fd) < 0)
		g_atomic_int_set(&sink->sync_errno, errno);
}

static bool check_sync(RingSink *sink, GError **error)
{
	errno = g_atomic_int_get(&sink->sync_errno);
	return !errno || refuse_write(sink, error);
}

static bool write_block(Sink *base, GBytes *block, GError **error)
{
	RingSink *sink = (RingSink *)base;
	int64_t now_ns = monotonic_ns();

	if (!sink->file.has_begun && !begin(sink, error))
		return false;
	if (!ring_file_append(&sink->ring, block))
		return refuse_write(sink, error);
	if (now_ns >= sink->next_sync_ns && !g_thread_pool_unprocessed(sink->syncer)) {
		sink->next_sync_ns = now_ns + SYNC_INTERVAL_NS;
		g_thread_pool_push(sink->syncer, sink, NULL);
	}
	return check_sync(sink, error);
}

static void stop_syncer(RingSink *sink)
{
	if (sink->syncer)
		g_thread_pool_free(g_steal_pointer(&sink->syncer), TRUE, TRUE);
}

static bool finish(Sink *base, GError **error)
{
	RingSink *sink = (RingSink *)base;

	stop_syncer(sink);
	return check_sync(sink, error) &&
	       (fdatasync(sink->file.fd) == 0 || refuse_write(sink, error));
}

static void free_sink(Sink *base)
{
	RingSink *sink = (RingSink *)base;

	stop_syncer(sink);
	ring_file_clear(&sink->ring);
	owned_file_clear(&sink->file);
	g_free(sink);
}

static bool resume(RingSink *sink, uint64_t size, GError **error)
{
	const char *name = sink->file.name;

	if (!ring_recognizes_file(sink->file.fd))
		return fail(error, ERROR_FAILED,
		            "%s exists and is not a ring; choose another name, or pass --overwrite",
		            name);
	if (!ring_file_init(&sink->ring, sink->file.fd, name, error))
		return false;
	ring_file_clear(&sink->ring);
	if (sink->ring.size != size)
		return fail(error, ERROR_FAILED,
		            "%s is a ring of another size (%s); pass --ring %" PRIu64
		            " to carry on in it, or --overwrite to lose it",
		            name, format_size(sink->ring.size).text, sink->ring.size);
	if (sink->ring.header_is_damaged)
		log_warning("the header of %s was damaged, and is rebuilt from its contents", name);
	return (sink->ring.size_on_disk >= size || check_space(sink, error)) &&
	       allocate(sink, error);
}

static bool open_ring(RingSink *sink, const char *path, uint64_t size, bool overwrite,
                      GError **error)
{
	if (!owned_file_init(&sink->file, path, O_RDWR, error))
		return false;
	if (!S_ISREG(sink->file.status.st_mode))
		return fail(error, ERROR_FAILED, "%s cannot hold a ring; give -o a regular file",
		            path);
	if (sink->file.status.st_size && !overwrite)
		return resume(sink, size, error);
	sink->ring = ring_file_plan(sink->file.fd, size);
	sink->replaces_contents = !sink->file.was_created;
	return check_space(sink, error) && (sink->replaces_contents || allocate(sink, error));
}

Sink *ring_sink_new(const char *path, const char *size_text, bool overwrite, GError **error)
{
	uint64_t size;

	if (!ring_sink_parse_size(path, size_text, &size, error))
		return NULL;
	RingSink *sink = g_new0(RingSink, 1);

	sink->sink = (Sink){ .max_segment_size = ring_max_segment_size(size),
		             .write = write_block,
		             .finish = finish,
		             .free = free_sink };
	if (open_ring(sink, path, size, overwrite, error))
		sink->syncer = g_thread_pool_new(sync_in_background, NULL, 1, TRUE, error);
	if (sink->syncer)
		return &sink->sink;
	free_sink(&sink->sink);
	return NULL;
}
