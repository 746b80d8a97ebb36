#include "converter/import/shared/input.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/destination.h"
#include "common/base/error.h"
#include "common/base/fd.h"
#include "common/base/units.h"

enum { COPY_SIZE = 256 << 10, MAX_PREVIEW = 64 << 20 };

static bool is_standard_input(const Input *input)
{
	return g_str_equal(input->path, "-");
}

bool input_is_named(const Input *input)
{
	return input->kept_fd < 0 && !is_standard_input(input);
}

Input *input_new(const char *path)
{
	Input *input = g_new(Input, 1);

	*input = (Input){ .path = path, .fd = -1, .kept_fd = -1 };
	input->name = is_standard_input(input) ? "standard input" : path;
	return input;
}

void input_free(Input *input)
{
	if (!input)
		return;
	input_close(input);
	fd_clear(&input->kept_fd);
	g_free(input->kept_damage);
	g_free(input);
}

static ssize_t read_descriptor(void *context, void *buffer, size_t size, GError **error)
{
	const Input *input = context;
	ssize_t count = TEMP_FAILURE_RETRY(read(input->fd, buffer, size));

	if (count < 0)
		error_set_from_errno(error, "cannot read %s", input->name);
	return count;
}

static ssize_t read_content(Input *input, void *buffer, size_t size, GError **error)
{
	return input->decompressor ? decompressor_read(input->decompressor, buffer, size, error)
	                           : read_descriptor(input, buffer, size, error);
}

static ssize_t read_seen(const Input *input, size_t position, void *buffer, size_t size)
{
	size = MIN(size, input->seen->len - position);
	memcpy(buffer, input->seen->data + position, size);
	return (ssize_t)size;
}

static ssize_t read_source(void *context, void *buffer, size_t size, GError **error)
{
	Input *input = context;
	ssize_t count = input->position < input->seen->len
	                        ? read_seen(input, input->position, buffer, size)
	                        : read_content(input, buffer, size, error);

	if (count > 0) {
		input->position += count;
		if (input->on_read)
			input->on_read(input->on_read_context, input);
	}
	return count;
}

static ssize_t read_preview(void *context, void *buffer, size_t size, GError **error)
{
	Input *input = context;
	ssize_t count = -1;

	if (input->preview_position < input->seen->len)
		count = read_seen(input, input->preview_position, buffer, size);
	else if (input->seen->len >= MAX_PREVIEW)
		g_set_error(error, STACKTAP_ERROR, ERROR_UNSUPPORTED,
		            "the first %s of %s are in no known format",
		            format_size(MAX_PREVIEW).text, input->name);
	else if ((count = read_content(input, buffer, MIN(size, MAX_PREVIEW - input->seen->len),
	                               error)) > 0)
		g_byte_array_append(input->seen, buffer, count);
	input->preview_position += MAX(count, 0);
	return count;
}

ByteSource input_preview(Input *input)
{
	input->preview_position = 0;
	return (ByteSource){ input->name, read_preview, input };
}

const char *input_damage(const Input *input)
{
	return input->decompressor ? decompressor_damage(input->decompressor) : input->kept_damage;
}

static void announce_waiting(G_GNUC_UNUSED int number)
{
	static const char text[] =
		"stacktap: waiting for the input to end; Ctrl-C again gives up\n";
	int saved = errno;

	fd_write_all(STDERR_FILENO, text, sizeof text - 1);
	errno = saved;
}

static void survive_one_interrupt(Input *input)
{
	struct sigaction once = { .sa_handler = announce_waiting, .sa_flags = SA_RESETHAND };

	sigaction(SIGINT, NULL, &input->interrupt_action);
	if (input->interrupt_action.sa_handler == SIG_DFL)
		sigaction(SIGINT, &once, NULL);
}

static int open_descriptor(const Input *input)
{
	if (input->kept_fd >= 0)
		return lseek(input->kept_fd, 0, SEEK_SET) < 0
		               ? -1
		               : fcntl(input->kept_fd, F_DUPFD_CLOEXEC, 0);
	if (is_standard_input(input))
		return fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
	return open(input->path, O_RDONLY | O_NOCTTY | O_CLOEXEC);
}

static bool read_start(Input *input, GError **error)
{
	ssize_t count;

	input->start_size = 0;
	do {
		count = read_content(input, input->start + input->start_size,
		                     SNIFF_SIZE - input->start_size, error);
		input->start_size += MAX(count, 0);
	} while (count > 0 && input->start_size < SNIFF_SIZE);
	return count >= 0;
}

bool input_open(Input *input, GError **error)
{
	struct stat status;

	input->fd = open_descriptor(input);
	if (input->fd < 0 || fstat(input->fd, &status) < 0)
		return fail_errno(error, "cannot read %s", input->name);
	if (S_ISDIR(status.st_mode))
		return fail(error, ERROR_FAILED, "%s is a folder; name the files in it",
		            input->name);
	if (isatty(input->fd))
		return fail(error, ERROR_USAGE, "%s is a terminal; name a file, or pipe one in",
		            input->name);
	input->is_pipe = S_ISFIFO(status.st_mode);
	if (input->is_pipe)
		survive_one_interrupt(input);
	input->source = (ByteSource){ input->name, read_source, input };
	input->position = 0;
	if (!read_start(input, error))
		return false;
	if (input->kept_fd < 0)
		input->decompressor =
			decompressor_new(input->start, input->start_size,
		                         (ByteSource){ input->name, read_descriptor, input });
	if (input->decompressor && !read_start(input, error))
		return false;
	input->size = S_ISREG(status.st_mode) && !input->decompressor ? status.st_size : 0;
	input->seen = g_byte_array_append(g_byte_array_new(), input->start, input->start_size);
	return true;
}

void input_close(Input *input)
{
	if (input->is_pipe)
		sigaction(SIGINT, &input->interrupt_action, NULL);
	input->is_pipe = false;
	g_clear_pointer(&input->decompressor, decompressor_free);
	g_clear_pointer(&input->seen, g_byte_array_unref);
	fd_clear(&input->fd);
}

bool input_keep(Input *input, GError **error)
{
	if (!is_standard_input(input) && g_file_test(input->path, G_FILE_TEST_IS_REGULAR))
		return true;
	bool is_kept = input_open(input, error) && input_spool(input, error);

	input_close(input);
	return is_kept;
}

bool input_spool(Input *input, GError **error)
{
	auto_fd int copy = destination_create_scratch(error);

	if (copy < 0)
		return false;
	g_autofree char *buffer = g_malloc(COPY_SIZE);
	ssize_t count;
	while ((count = read_source(input, buffer, COPY_SIZE, error)) > 0)
		if (!fd_write_all(copy, buffer, count))
			return fail_errno(error, "cannot keep a copy of %s in TMPDIR (%s)",
			                  input->name, g_get_tmp_dir());
	if (input->decompressor)
		input->kept_damage = g_strdup(input_damage(input));
	input_close(input);
	fd_clear(&input->kept_fd);
	input->kept_fd = fd_steal(&copy);
	return count == 0 && input_open(input, error);
}

GBytes *input_load(Input *input, GError **error)
{
	if (!input->size && !input_spool(input, error))
		return NULL;
	g_autoptr(GMappedFile) file = g_mapped_file_new_from_fd(input->fd, FALSE, error);

	if (!file)
		g_prefix_error(error, "cannot read %s: ", input->name);
	return file ? g_mapped_file_get_bytes(file) : NULL;
}
