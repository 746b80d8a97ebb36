#include "converter/commands/shared/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/error.h"
#include "common/base/fd.h"
#include "common/trace/ring_header.h"
#include "converter/import/formats.h"

static bool refuse(const OutputFile *file, GError **error)
{
	return fail_errno(error, "cannot write %s", file->name);
}

static bool check_not_an_input(const OutputFile *file, const struct stat *status,
                               char *const *inputs, GError **error)
{
	for (char *const *path = inputs; S_ISREG(status->st_mode) && path && *path; path++) {
		struct stat input;
		int result =
			g_str_equal(*path, "-") ? fstat(STDIN_FILENO, &input) : stat(*path, &input);

		if (result == 0 && is_same_file(status, &input))
			return fail(error, ERROR_USAGE,
			            "%s is also an input, and would be lost; choose another output",
			            file->name);
	}
	return true;
}

static bool check_not_a_trace(const OutputFile *file, GError **error)
{
	if (!S_ISREG(file->place.at.status.st_mode))
		return true;
	FdPath path = fd_path(file->place.at.found);
	auto_fd int fd = fd_open_regular(path.text);
	g_autoptr(Input) input = input_new(path.text);

	if (fd < 0)
		return fail_errno(error, "cannot tell whether %s is a trace", file->name);
	input->name = file->name;
	if (!input_open(input, error))
		return false;
	if (importer_sees_recording(input->start, input->start_size) || ring_recognizes_file(fd))
		return fail(error, ERROR_FAILED,
		            "%s is a trace, which is never overwritten; choose another output",
		            file->name);
	return true;
}

static bool check_place(OutputFile *file, GError **error)
{
	const PathWalk *at = &file->place.at;

	if (S_ISDIR(at->status.st_mode))
		return fail(error, ERROR_USAGE, "%s is a folder; name a file in it", file->name);
	file->is_stream = at->found >= 0 && (!S_ISREG(at->status.st_mode) || at->folder < 0);
	if ((at->found >= 0 && access(fd_path(at->found).text, W_OK) < 0) ||
	    (!file->is_stream && access(fd_path(at->folder).text, W_OK | X_OK) < 0))
		return refuse(file, error);
	if (S_ISCHR(at->status.st_mode)) {
		auto_fd int device = fd_reopen(at->found, O_WRONLY | O_NONBLOCK);

		file->is_terminal = isatty(device);
	}
	return check_not_a_trace(file, error);
}

static bool locate(OutputFile *file, const char *path, char *const *inputs, GError **error)
{
	struct stat standard_output = { 0 };
	const struct stat *status = &standard_output;

	fstat(STDOUT_FILENO, &standard_output);
	if (!g_str_equal(path, "-")) {
		if (!destination_find(&file->place, path, 0, error))
			return false;
		if (!destination_exists(&file->place))
			return check_place(file, error);
		status = &file->place.at.status;
	}
	if (!check_not_an_input(file, status, inputs, error))
		return false;
	if (!is_same_file(status, &standard_output))
		return check_place(file, error);
	file->is_standard_output = file->is_stream = true;
	file->is_terminal = isatty(STDOUT_FILENO);
	return true;
}

OutputFile *output_file_new(const char *path, char *const *inputs, GError **error)
{
	g_autoptr(OutputFile) file = g_new(OutputFile, 1);

	*file = (OutputFile){
		.name = g_strdup(g_str_equal(path, "-") ? "standard output" : path),
		.fd = -1,
	};
	return locate(file, path, inputs, error) ? g_steal_pointer(&file) : NULL;
}

void output_file_free(OutputFile *file)
{
	if (!file)
		return;
	if (file->stream)
		fclose(file->stream);
	fd_clear(&file->fd);
	if (file->temporary_name)
		unlinkat(file->place.at.folder, file->temporary_name, 0);
	g_free(file->temporary_name);
	destination_clear(&file->place);
	g_free(file->name);
	g_free(file);
}

bool output_file_is_same(const OutputFile *one, const OutputFile *other)
{
	const PathWalk *a = &one->place.at, *b = &other->place.at;

	if (one->is_standard_output || other->is_standard_output)
		return one->is_standard_output == other->is_standard_output;
	if (one->is_stream || other->is_stream)
		return is_same_file(&a->status, &b->status);
	return is_same_file(&a->folder_status, &b->folder_status) && g_str_equal(a->name, b->name);
}

static const char *name_temporary(OutputFile *file)
{
	g_autofree char *unique = g_uuid_string_random();

	return file->temporary_name = g_strconcat(".stacktap-", unique, NULL);
}

/* A file with no name vanishes however the program ends, but NFS and FAT do not have them. */
static void create_temporary(OutputFile *file)
{
	const PathWalk *at = &file->place.at;
	mode_t mode = file->is_private ? 0600 : 0666;

	file->fd = openat(at->folder, ".", O_TMPFILE | O_WRONLY | O_CLOEXEC, mode);
	if (file->fd < 0 && errno == EOPNOTSUPP)
		file->fd = openat(at->folder, name_temporary(file),
		                  O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, mode);
	if (file->fd >= 0 && (file->is_private || at->found >= 0))
		fchmod(file->fd, file->is_private ? mode : at->status.st_mode & ACCESSPERMS);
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
	if (file->stream)
		return true;
	if (file->is_standard_output)
		file->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
	else if (file->is_stream)
		file->fd = fd_reopen(file->place.at.found, O_WRONLY | O_APPEND);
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
	const PathWalk *at = &file->place.at;

	if (file->is_stream)
		return true;
	/* An agent, or another user, may have taken the name since it was checked. */
	if (!destination_look_again(&file->place, 0, error)) {
		g_prefix_error(error, "cannot write %s: ", file->name);
		return false;
	}
	if (file->spares_existing && destination_exists(&file->place))
		return fail(error, ERROR_FAILED,
		            "another file has just taken the name %s; convert the trace again",
		            file->name);
	if (!check_not_a_trace(file, error))
		return false;
	if (!file->temporary_name && linkat(AT_FDCWD, fd_path(file->fd).text, at->folder,
	                                    name_temporary(file), AT_SYMLINK_FOLLOW) < 0)
		return refuse(file, error);
	destination_give(&file->place, file->fd);
	if (renameat(at->folder, file->temporary_name, at->folder, at->name) < 0)
		return refuse(file, error);
	g_clear_pointer(&file->temporary_name, g_free);
	return true;
}
