/* An index and the file that it describes: where it lies, whether it still fits, and its making. */
#pragma once

#include <sys/stat.h>

#include "converter/import/stk/index/index.h"

/* Of a collector's file: the time, the run and the first sequence number. */
#define COLLECTED_NAME "^[0-9]{8}T[0-9]{6}Z-([0-9a-f]{16})-([0-9]{1,19})\\.stk\\z"
#define INDEX_SUFFIX ".index"

/* A new string. That of DIR/NAME is the hidden file DIR/.NAME.index. */
char *trace_index_path(const char *trace_path);

/* NULL if the file, which has that size, is none. */
TraceIndex *trace_index_read(int fd, int64_t size);

/* Says that the index is of the whole file as it was then. */
void trace_index_stamp(TraceIndex *index, const struct stat *trace);

/* Whether the file has that size and time still, so that it need not be opened. */
bool trace_index_is_current(const TraceIndex *index, const struct stat *trace);

/*
 * The index of the file up to the offset `end`. NULL if that has anything that an index cannot
 * stand for, such as damage. It takes `old`, which may be NULL, and builds on it if it can;
 * `compares` says whether the bytes that it describes are first read, to see that they are the
 * same.
 */
TraceIndex *trace_index_update(TraceIndex *old, int trace_fd, int64_t end, bool compares);
