#include "converter/commands/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/caller.h"
#include "common/base/error.h"
#include "common/base/fd.h"
#include "common/trace/ring_header.h"
#include "converter/import/formats.h"

static bool refuse(const OutputFile *file, GError **error)
{
	return fail_errno(error, "cannot write %s", file->name);
}

static bool same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static bool check_not_an_input(const OutputFile *file, const struct stat *status,
                               char *const *inputs, GError **error)
{
	for (char *const *path = inputs; S_ISREG(status->st_mode) && path && *path; path++) {
		struct stat input;
		int result =
			g_str_equal(*path, "-") ? fstat(STDIN_FILENO, &input) : stat(*path, &input);

		if (result == 0 && same_file(status, &input))
			return fail(error, ERROR_USAGE,
			            "%s is also an input, and would be lost; choose another output",
			            file->name);
	}
	return true;
}

static bool check_not_a_trace(const OutputFile *file, GError **error)
{
	auto_fd int fd = fd_open_regular(file->destination);
	g_autoptr(Input) input = input_new(file->destination);

	if (fd < 0 && errno == ENOENT)
		return true;
	if (fd < 0)
		return fail_errno(error, "cannot tell whether %s is a trace", file->name);
	if (!input_open(input, error))
		return false;
	if (importer_sees_recording(input->start, input->start_size) || ring_recognizes_file(fd))
		return fail(error, ERROR_FAILED,
		            "%s is a trace, which is never overwritten; choose another output",
		            file->name);
	return true;
}

static bool locate_new(OutputFile *file, const char *path, GError **error)
{
	g_autofree char *given_folder = g_path_get_dirname(path);
	g_autofree char *base = g_path_get_basename(path);
	g_autofree char *folder = realpath(given_folder, NULL);

	if (!folder || !*path)
		return refuse(file, error);
	file->destination = g_build_filename(folder, base, NULL);
	return true;
}

static bool locate(OutputFile *file, const char *path, char *const *inputs, GError **error)
{
	struct stat status, standard_output = { 0 };

	fstat(STDOUT_FILENO, &standard_output);
	if (g_str_equal(path, "-"))
		status = standard_output;
	else if (stat(path, &status) < 0)
		return errno == ENOENT ? locate_new(file, path, error) : refuse(file, error);
	if (!check_not_an_input(file, &status, inputs, error))
		return false;
	if (same_file(&status, &standard_output)) {
		file->is_stream = true;
		file->is_terminal = isatty(STDOUT_FILENO);
		return true;
	}
	if (S_ISDIR(status.st_mode))
		return fail(error, ERROR_USAGE, "%s is a folder; name a file in it", file->name);
	file->is_stream = !S_ISREG(status.st_mode);
	file->destination = file->is_stream ? g_strdup(path) : realpath(path, NULL);
	if (!file->destination || access(file->destination, W_OK) < 0)
		return refuse(file, error);
	if (S_ISCHR(status.st_mode)) {
		auto_fd int device = open(path, O_WRONLY | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);

		file->is_terminal = isatty(device);
	}
	return true;
}

OutputFile *output_file_new(const char *path, char *const *inputs, GError **error)
{
	g_autoptr(OutputFile) file = g_new(OutputFile, 1);

	*file = (OutputFile){
		.name = g_strdup(g_str_equal(path, "-") ? "standard output" : path),
		.fd = -1,
	};
	if (!locate(file, path, inputs, error))
		return NULL;
	if (!file->is_stream) {
		g_autofree char *folder = g_path_get_dirname(file->destination);

		if (access(folder, W_OK | X_OK) < 0) {
			refuse(file, error);
			return NULL;
		}
		if (!check_not_a_trace(file, error))
			return NULL;
	}
	return g_steal_pointer(&file);
}

void output_file_free(OutputFile *file)
{
	if (!file)
		return;
	if (file->stream)
		fclose(file->stream);
	fd_clear(&file->fd);
	if (file->temporary_path)
		unlink(file->temporary_path);
	g_free(file->temporary_path);
	g_free(file->destination);
	g_free(file->name);
	g_free(file);
}

static char *temporary_path_beside(const char *destination)
{
	g_autofree char *folder = g_path_get_dirname(destination);
	g_autofree char *unique = g_uuid_string_random();

	return g_strdup_printf("%s/.stacktap-%s", folder, unique);
}

/* A file with no name vanishes however the program ends, but NFS and FAT do not have them. */
static void create_temporary(OutputFile *file)
{
	g_autofree char *folder = g_path_get_dirname(file->destination);
	struct stat replaced;

	file->fd = open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
	if (file->fd < 0 && errno == EOPNOTSUPP) {
		file->temporary_path = temporary_path_beside(file->destination);
		file->fd =
			open(file->temporary_path, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0666);
	}
	if (file->fd < 0)
		return;
	if (stat(file->destination, &replaced) == 0)
		fchmod(file->fd, replaced.st_mode & ACCESSPERMS);
}

/* stdio remembers that a write failed, but not why. */
static ssize_t write_and_remember(void *cookie, const char *data, size_t size)
{
	OutputFile *file = cookie;

	if (!file->write_error && !fd_write_all(file->fd, data, size))
		file->write_error = errno;
	return file->write_error ? 0 : (ssize_t)size;
}

bool output_file_open(OutputFile *file, GError **error)
{
	if (!file->destination)
		file->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
	else if (file->is_stream)
		file->fd = open(file->destination, O_WRONLY | O_NOCTTY | O_CLOEXEC);
	else
		create_temporary(file);
	if (file->fd >= 0)
		file->stream = fopencookie(file, "w",
		                           (cookie_io_functions_t){ .write = write_and_remember });
	return file->stream || refuse(file, error);
}

bool output_file_close(OutputFile *file, GError **error)
{
	fclose(g_steal_pointer(&file->stream));
	errno = file->write_error;
	if (file->write_error || (!file->is_stream && fsync(file->fd) < 0))
		return refuse(file, error);
	return true;
}

bool output_file_commit(OutputFile *file, GError **error)
{
	if (file->is_stream)
		return true;
	/* An agent may have taken the name since it was checked. */
	if (!check_not_a_trace(file, error))
		return false;
	if (!file->temporary_path) {
		g_autofree char *unnamed = g_strdup_printf("/proc/self/fd/%d", file->fd);

		file->temporary_path = temporary_path_beside(file->destination);
		if (linkat(AT_FDCWD, unnamed, AT_FDCWD, file->temporary_path, AT_SYMLINK_FOLLOW) <
		    0)
			return refuse(file, error);
	}
	caller_give_file(file->fd);
	if (rename(file->temporary_path, file->destination) < 0)
		return refuse(file, error);
	g_clear_pointer(&file->temporary_path, g_free);
	return true;
}
