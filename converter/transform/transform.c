#include "converter/transform/transform.h"

#include <errno.h>

#include "common/base/error.h"
#include "common/base/fd.h"

const char *transform_last_value(char *const *values)
{
	while (values[1])
		values++;
	return *values;
}

GMappedFile *transform_map_file(const char *path, GError **error)
{
	auto_fd int fd = fd_open_regular(path);

	if (fd >= 0)
		return g_mapped_file_new_from_fd(fd, FALSE, error);
	if (errno == EINVAL)
		g_set_error(error, STACKTAP_ERROR, ERROR_FAILED,
		            "%s is not an ordinary file; name one", path);
	else
		error_set_from_errno(error, "cannot read %s", path);
	return NULL;
}
