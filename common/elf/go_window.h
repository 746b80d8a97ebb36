/* Reads Go's tables through a small buffer, since they can be far larger than what is wanted. */
#pragma once

#include "common/base/cursor.h"
#include "common/elf/image.h"

enum { GO_WINDOW_SIZE = 1024 };

/* Set `image`, and `size` to 0. */
typedef struct {
	const ElfImage *image;
	uint64_t address;
	size_t size;
	uint8_t bytes[GO_WINDOW_SIZE];
} GoWindow;

/* What is loaded from `address` on: at least `least` bytes, if the file has them. */
Cursor go_window_at(GoWindow *window, uint64_t address, size_t least);

/* 0 if it cannot be read. */
uint32_t go_window_u32(GoWindow *window, uint64_t address);

/* A new copy of the text there, cut at 4 KiB; or NULL. */
char *go_window_text(GoWindow *window, uint64_t address);
