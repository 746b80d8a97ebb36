/* Part of a file, as a stream of bytes. */
#pragma once

#include <stdint.h>

#include "common/base/byte_source.h"

typedef struct {
	const char *path;
	int fd;
	uint64_t offset;
	uint64_t end;
} FileRange;

ByteSource file_range_source(FileRange *range);
