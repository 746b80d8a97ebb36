#include "agent/sink/file_sink.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "agent/sink/owned_file.h"
#include "common/base/error.h"
#include "common/base/fd.h"
#include "common/base/service.h"
#include "common/trace/writer.h"

typedef struct {
	Sink sink;
	OwnedFile out;
	bool is_regular;
} FileSink;

static bool write_bytes(const FileSink *file, GBytes *bytes)
{
	size_t size;
	const uint8_t *data = g_bytes_get_data(bytes, &size);

	return file->is_regular ? fd_write_all(file->out.fd, data, size)
	                        : service_write(file->out.fd, data, size);
}

static bool begin(FileSink *file)
{
	g_autoptr(GBytes) header = trace_file_header();

	if (file->is_regular && !file->out.was_created &&
	    (!owned_file_make_private(&file->out) || ftruncate(file->out.fd, 0) < 0))
		return false;
	file->out.has_begun = write_bytes(file, header);
	return file->out.has_begun;
}

static bool write_block(Sink *sink, GBytes *block, GError **error)
{
	FileSink *file = (FileSink *)sink;

	return ((file->out.has_begun || begin(file)) && write_bytes(file, block)) ||
	       fail_errno(error, "cannot write %s", file->out.name);
}

static bool finish(Sink *sink, GError **error)
{
	const FileSink *file = (FileSink *)sink;

	return !file->is_regular || fdatasync(file->out.fd) == 0 ||
	       fail_errno(error, "cannot write %s", file->out.name);
}

static void free_sink(Sink *sink)
{
	FileSink *file = (FileSink *)sink;

	owned_file_clear(&file->out);
	g_free(file);
}

static bool open_stdout(FileSink *file, GError **error)
{
	file->out.name = "stdout";
	file->out.fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
	if (file->out.fd < 0)
		return fail_errno(error, "cannot write stdout");
	return !isatty(file->out.fd) ||
	       fail(error, ERROR_USAGE,
	            "a trace is not for a terminal; pipe it into a program, or give -o a file");
}

static bool open_path(FileSink *file, const char *path, bool overwrite, GError **error)
{
	if (!owned_file_init(&file->out, path, O_WRONLY, error))
		return false;
	file->is_regular = S_ISREG(file->out.status.st_mode);
	return !file->is_regular || !file->out.status.st_size || overwrite ||
	       fail(error, ERROR_FAILED, "%s exists; choose another name, or pass --overwrite",
	            path);
}

Sink *file_sink_new(const char *path, bool overwrite, GError **error)
{
	FileSink *file = g_new0(FileSink, 1);

	file->sink = (Sink){ .write = write_block, .finish = finish, .free = free_sink };
	if (g_str_equal(path, "-") ? open_stdout(file, error)
	                           : open_path(file, path, overwrite, error))
		return &file->sink;
	free_sink(&file->sink);
	return NULL;
}
