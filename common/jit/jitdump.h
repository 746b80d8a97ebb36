/* Reads a jitdump file (jit-PID.dump), also while it grows. The machine code in it is skipped. */
#pragma once

#include <stdbool.h>

#include "common/jit/names.h"

/* Starts as zeros, and holds nothing to free. */
typedef struct {
	uint64_t offset;        /* of the first record that has not been taken */
	bool is_damaged;        /* at `offset`; nothing more is read */
	bool uses_cpu_counter;  /* for its times, which are otherwise CLOCK_MONOTONIC */
	uint64_t source_offset; /* of the record with the next function's file and line, or 0 */
} JitdumpReader;

/* Whether a mapping's path is that of such a file, which is how a runtime announces it. */
bool jitdump_is_path(const char *path);

/*
 * Adds the code that was loaded or moved since the last call, with the file's own times. Gives true
 * if it stopped after reading about `max_bytes` and there may be more.
 */
bool jitdump_read(JitdumpReader *reader, int fd, JitNames *names, uint64_t max_bytes);
