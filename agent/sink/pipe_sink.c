/*
 * Sampling only adds blocks to a backlog. A thread writes them, and never waits longer than a tick
 * in any call, so it can always give up. It does so only after the recording has ended.
 */
#include "agent/sink/pipe_sink.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "agent/sink/backlog.h"
#include "common/base/clock.h"
#include "common/base/error.h"
#include "common/base/fd.h"
#include "common/base/log.h"
#include "common/base/service.h"
#include "common/base/units.h"

/* Once the recording has ended: for a reader that takes nothing, and for one that is slow. */
#define PATIENCE_NS (2 * NS_PER_SECOND)
#define LONGEST_FINISH_NS (30 * NS_PER_SECOND)
#define LONGEST_FINISH_AFTER_SIGNAL_NS (5 * NS_PER_SECOND)

enum { TICK_MS = 50, LARGEST_PIPE_SIZE = 32 << 20 };

typedef struct {
	Sink sink;
	const char *name;
	GThread *thread;

	/* The thread's own, while it runs. */
	int handle;
	int fd; /* -1 until a FIFO has a reader */
	int unread;
	int64_t progress_ns;
	struct stat status; /* after the last block */

	GMutex lock; /* never held while waiting for the reader */
	GCond news;
	Backlog *backlog;
	int64_t finish_ns; /* when it was told to finish, or 0 */
	int failure;       /* an errno; ETIMEDOUT if it gave up */
} PipeSink;

#define LOCK(out) G_GNUC_UNUSED g_autoptr(GMutexLocker) held = g_mutex_locker_new(&(out)->lock)

/* False if it fails for another reason than that a FIFO has no reader. */
static bool try_to_open(PipeSink *out)
{
	struct stat status;
	bool is_fifo = fstat(out->handle, &status) == 0 && S_ISFIFO(status.st_mode);

	out->fd = fd_reopen(out->handle, O_WRONLY | O_NONBLOCK);
	return out->fd >= 0 || (errno == ENXIO && is_fifo);
}

static int64_t finish_time(PipeSink *out)
{
	LOCK(out);
	return out->finish_ns;
}

static bool has_patience(PipeSink *out)
{
	int64_t finish_ns = finish_time(out), now_ns = monotonic_ns();
	int64_t longest_ns =
		service_is_asked_to_stop() ? LONGEST_FINISH_AFTER_SIGNAL_NS : LONGEST_FINISH_NS;
	int unread = 0;

	/* A pipe has room only by the page, which can take a slow reader long. */
	if (out->fd >= 0 && ioctl(out->fd, FIONREAD, &unread) == 0 && unread != out->unread)
		out->progress_ns = now_ns;
	out->unread = unread;
	return !finish_ns || (now_ns - MAX(finish_ns, out->progress_ns) < PATIENCE_NS &&
	                      now_ns - finish_ns < longest_ns);
}

/* What is left can wait in the pipe, where a reader finds it after the agent has gone. */
static void widen_pipe(PipeSink *out)
{
	int size = out->fd >= 0 && finish_time(out) ? fcntl(out->fd, F_GETPIPE_SZ) : -1;

	if (size > 0 && size < LARGEST_PIPE_SIZE)
		fcntl(out->fd, F_SETPIPE_SZ, 2 * size);
}

static bool await_room(PipeSink *out)
{
	while (has_patience(out)) {
		if (out->fd < 0 && !try_to_open(out))
			return false;
		if (poll(&(struct pollfd){ out->fd, POLLOUT, 0 }, 1, TICK_MS) > 0)
			return true;
		widen_pipe(out);
	}
	errno = ETIMEDOUT;
	return false;
}

/*
 * Others share stdout's flags, so it stays blocking. But a pipe with room takes PIPE_BUF at once.
 */
static bool write_bytes(PipeSink *out, GBytes *bytes)
{
	size_t size;
	const uint8_t *data = g_bytes_get_data(bytes, &size);

	for (size_t done = 0; done < size;) {
		if (!await_room(out))
			return false;
		ssize_t count = write(out->fd, data + done, MIN(size - done, PIPE_BUF));

		if (count < 0 && errno != EAGAIN && errno != EINTR)
			return false;
		done += MAX(count, 0);
		out->progress_ns = monotonic_ns();
	}
	return true;
}

/* NULL at the end. */
static GBytes *await_block(PipeSink *out, uint64_t next_sequence)
{
	GBytes *block;

	LOCK(out);
	backlog_acknowledge(out->backlog, next_sequence);
	while (!(block = backlog_take(out->backlog)) && !out->finish_ns)
		g_cond_wait(&out->news, &out->lock);
	return block;
}

/* The shell chose that file, so there is no path at which to carry on. */
static void watch_redirection(PipeSink *out)
{
	struct stat before = out->status;

	if (fstat(out->fd, &out->status) == 0 && S_ISREG(before.st_mode) &&
	    ((before.st_nlink && !out->status.st_nlink) || out->status.st_size < before.st_size))
		log_warning("the file behind %s was %s, and its samples are lost; with -o FILE the "
		            "agent would carry on in a new one",
		            out->name, out->status.st_nlink ? "emptied" : "deleted");
}

static bool write_all(PipeSink *out)
{
	g_autoptr(GBytes) start = trace_file_header();
	BlockHeader header;

	if (!write_bytes(out, start))
		return false;
	for (uint64_t next_sequence = 0;; next_sequence = header.sequence + 1) {
		g_autoptr(GBytes) block = await_block(out, next_sequence);

		watch_redirection(out);
		if (!block || !write_bytes(out, block))
			return !block;
		watch_redirection(out);
		block_header_parse(g_bytes_get_data(block, NULL), &header);
	}
}

static void *run(void *data)
{
	PipeSink *out = data;
	int failure = write_all(out) ? 0 : errno;

	LOCK(out);
	out->failure = failure;
	return NULL;
}

static bool check_failure(const PipeSink *out, GError **error)
{
	errno = out->failure;
	return !out->failure || fail_errno(error, "cannot write %s", out->name);
}

static bool write_block(Sink *sink, GBytes *block, GError **error)
{
	PipeSink *out = (PipeSink *)sink;

	LOCK(out);
	bool had_dropped = backlog_has_dropped(out->backlog);

	backlog_add(out->backlog, block);
	g_cond_signal(&out->news);
	if (!had_dropped && backlog_has_dropped(out->backlog))
		log_warning("%s is not read fast enough, and the oldest samples are being dropped; "
		            "a larger --backlog lasts longer",
		            out->name);
	if (!out->thread)
		out->thread = g_thread_try_new("pipe", run, out, error);
	return out->thread && check_failure(out, error);
}

static void end_thread(PipeSink *out)
{
	if (!out->thread)
		return;
	g_mutex_lock(&out->lock);
	out->finish_ns = monotonic_ns();
	g_cond_signal(&out->news);
	g_mutex_unlock(&out->lock);
	g_thread_join(g_steal_pointer(&out->thread));
}

static bool finish(Sink *sink, GError **error)
{
	PipeSink *out = (PipeSink *)sink;

	end_thread(out);
	BacklogTally tally = backlog_tally(out->backlog);

	sink->dropped = tally.counted_as_lost;
	if (tally.counted_as_lost)
		log_warning(
			"%s dropped because %s was not read in time; the trace "
			"counts them as lost",
			format_counted(tally.counted_as_lost, "sample was", "samples were").text,
			out->name);
	if (out->failure != ETIMEDOUT)
		return check_failure(out, error);
	return fail(error, ERROR_FAILED, "%s not written, because %s %s",
	            format_counted(tally.unacknowledged, "sample was", "samples were").text,
	            out->name, out->fd < 0 ? "has no reader" : "was not read in time");
}

static void free_sink(Sink *sink)
{
	PipeSink *out = (PipeSink *)sink;

	end_thread(out);
	backlog_free(out->backlog);
	fd_clear(&out->handle);
	fd_clear(&out->fd);
	g_mutex_clear(&out->lock);
	g_cond_clear(&out->news);
	g_free(out);
}

Sink *pipe_sink_new(const char *name, int fd, uint64_t backlog_size, GError **error)
{
	PipeSink *out = g_new(PipeSink, 1);

	*out = (PipeSink){ .sink = { .max_segment_size = backlog_segment_size(backlog_size),
		                     .write = write_block,
		                     .finish = finish,
		                     .free = free_sink },
		           .name = name,
		           .backlog = backlog_new(backlog_size),
		           .handle = fcntl(fd, F_DUPFD_CLOEXEC, 0),
		           .fd = -1 };
	g_mutex_init(&out->lock);
	g_cond_init(&out->news);
	if (out->handle >= 0 && !(fcntl(out->handle, F_GETFL) & O_PATH))
		out->fd = fd_steal(&out->handle);
	if (out->fd >= 0 || (out->handle >= 0 && try_to_open(out)))
		return &out->sink;
	error_set_from_errno(error, "cannot write %s", name);
	free_sink(&out->sink);
	return NULL;
}
