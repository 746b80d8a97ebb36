#include "converter/import/shared/file_range.h"

#include <unistd.h>

#include "common/base/error.h"

static ssize_t read_range(void *context, void *buffer, size_t size, GError **error)
{
	FileRange *range = context;
	ssize_t count = pread(range->fd, buffer, MIN(size, range->end - range->offset),
	                      (off_t)range->offset);

	if (count < 0)
		error_set_from_errno(error, "cannot read %s", range->path);
	else
		range->offset += count;
	return count;
}

ByteSource file_range_source(FileRange *range)
{
	return (ByteSource){ .name = range->path, .read = read_range, .context = range };
}
