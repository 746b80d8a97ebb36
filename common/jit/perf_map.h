/* Reads a perf map (perf-PID.map: lines of "START SIZE NAME"), also while it grows. */
#pragma once

#include <stdbool.h>

#include "common/jit/names.h"

/* Starts as zeros, and holds nothing to free. */
typedef struct {
	uint64_t offset;   /* of the first byte that has not been taken */
	bool is_finished;  /* set by the caller: a last line needs no newline */
	bool in_long_line; /* whose rest is skipped */
} PerfMapReader;

/*
 * Adds the lines that are new since the last call, as holding from `time_ns`, since the file has no
 * times. Lines of another shape are skipped. Gives true if it stopped at about `max_bytes` and
 * there may be more. A file that has shrunk is read from its start.
 */
bool perf_map_read(PerfMapReader *reader, int fd, JitNames *names, int64_t time_ns,
                   uint64_t max_bytes);
