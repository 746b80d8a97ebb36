/* An index and the file that it describes: where it lies, whether it still fits, and its making. */
#pragma once

#include <sys/stat.h>

#include "converter/import/stk/index/index.h"

#define INDEX_SUFFIX ".index"

/* A new string. That of DIR/NAME is the hidden file DIR/.NAME.index. */
char *trace_index_path(const char *trace_path);

/* NULL if the file is none. */
TraceIndex *trace_index_read(int fd);

/* Says that the index is of the whole file as it was then. */
void trace_index_stamp(TraceIndex *index, const struct stat *trace);

/* Whether the file has that size and time still, so that it need not be opened. */
bool trace_index_is_current(const TraceIndex *index, const struct stat *trace);

/* Whether the file begins with the bytes that the index describes. It reads them. */
bool trace_index_matches(const TraceIndex *index, int trace_fd);

/*
 * Adds the file's next segments, up to the offset `end`. False if they are anything that an index
 * cannot stand for, such as damage; the index is of no use then.
 */
bool trace_index_extend(TraceIndex *index, int trace_fd, int64_t end);
