#include "agent/sink/file_sink.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/caller.h"
#include "common/base/error.h"
#include "common/base/fd.h"
#include "common/trace/writer.h"

enum { OWNER_ONLY = 0600, STALL_CHECK_MS = 3000 };

typedef struct {
	Sink sink;
	const char *name;
	int fd;
	bool is_regular;
	bool was_created;
	bool replaces_contents;
	bool has_begun;
} FileSink;

static bool is_asked_to_stop(void)
{
	sigset_t pending;

	sigpending(&pending);
	return sigismember(&pending, SIGINT) || sigismember(&pending, SIGTERM) ||
	       sigismember(&pending, SIGHUP);
}

/* A reader that has stalled must not keep the agent from ever ending. */
static bool write_to_pipe(int fd, const uint8_t *bytes, size_t size)
{
	struct pollfd room = { .fd = fd, .events = POLLOUT };

	for (size_t done = 0; done < size; done += PIPE_BUF) {
		while (poll(&room, 1, STALL_CHECK_MS) == 0) {
			errno = ETIMEDOUT;
			if (is_asked_to_stop())
				return false;
		}
		if (!fd_write_all(fd, bytes + done, MIN(size - done, PIPE_BUF)))
			return false;
	}
	return true;
}

static bool write_bytes(const FileSink *file, GBytes *bytes)
{
	size_t size;
	const uint8_t *data = g_bytes_get_data(bytes, &size);

	return file->is_regular ? fd_write_all(file->fd, data, size)
	                        : write_to_pipe(file->fd, data, size);
}

static bool begin(FileSink *file)
{
	g_autoptr(GBytes) header = trace_file_header();

	if (file->replaces_contents &&
	    (fchmod(file->fd, OWNER_ONLY) < 0 || ftruncate(file->fd, 0) < 0))
		return false;
	file->has_begun = write_bytes(file, header);
	return file->has_begun;
}

static bool write_block(Sink *sink, GBytes *block, GError **error)
{
	FileSink *file = (FileSink *)sink;

	return ((file->has_begun || begin(file)) && write_bytes(file, block)) ||
	       fail_errno(error, "cannot write %s", file->name);
}

static bool finish(Sink *sink, GError **error)
{
	const FileSink *file = (FileSink *)sink;

	return !file->is_regular || fdatasync(file->fd) == 0 ||
	       fail_errno(error, "cannot write %s", file->name);
}

static void free_sink(Sink *sink)
{
	FileSink *file = (FileSink *)sink;

	if (file->was_created && !file->has_begun)
		unlink(file->name);
	fd_clear(&file->fd);
	g_free(file);
}

static bool open_stdout(FileSink *file, GError **error)
{
	file->name = "stdout";
	file->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
	if (file->fd < 0)
		return fail_errno(error, "cannot write stdout");
	return !isatty(file->fd) ||
	       fail(error, ERROR_USAGE,
	            "a trace is not for a terminal; pipe it into a program, or give -o a file");
}

static bool may_replace(const FileSink *file, const struct stat *status, bool overwrite,
                        GError **error)
{
	Caller caller;

	if (S_ISBLK(status->st_mode))
		return fail(error, ERROR_FAILED, "%s is a disk; give -o a file", file->name);
	if (!S_ISREG(status->st_mode))
		return true;
	if (status->st_size && !overwrite)
		return fail(error, ERROR_FAILED,
		            "%s exists; choose another name, or pass --overwrite", file->name);
	if (status->st_uid != geteuid() && !(caller_find(&caller) && caller.uid == status->st_uid))
		return fail(
			error, ERROR_FAILED,
			"%s belongs to another user, who could read the trace; choose another name",
			file->name);
	return true;
}

static bool open_path(FileSink *file, bool overwrite, GError **error)
{
	struct stat status;

	file->fd = open(file->name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, OWNER_ONLY);
	file->was_created = file->fd >= 0;
	if (file->was_created)
		caller_give_file(file->fd);
	else if (errno == EEXIST)
		file->fd = open(file->name, O_WRONLY | O_NOCTTY | O_CLOEXEC);
	if (file->fd < 0 || fstat(file->fd, &status) < 0)
		return fail_errno(error, "cannot write %s", file->name);
	if (!file->was_created && !may_replace(file, &status, overwrite, error))
		return false;
	file->is_regular = S_ISREG(status.st_mode);
	file->replaces_contents = file->is_regular && !file->was_created;
	if (file->is_regular && flock(file->fd, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK)
		return fail(error, ERROR_FAILED,
		            "another agent is writing %s; stop it, or choose another name",
		            file->name);
	return true;
}

Sink *file_sink_new(const char *path, bool overwrite, GError **error)
{
	FileSink *file = g_new0(FileSink, 1);

	file->sink = (Sink){ .write = write_block, .finish = finish, .free = free_sink };
	file->name = path;
	if (g_str_equal(path, "-") ? open_stdout(file, error) : open_path(file, overwrite, error))
		return &file->sink;
	free_sink(&file->sink);
	return NULL;
}
