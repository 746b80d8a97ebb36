/* One trace in the collector's folder. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* DIR/HOST/TIME-RUN-SEQUENCE.stk, where the last is that of its first block. */
typedef struct {
	GList link;
	char *path;
	char *run; /* HOST/RUN */
	uint64_t first_sequence;
	uint64_t size;
	int64_t written_ns; /* Unix time */
	bool is_in_use;     /* by a connected agent, so it stays */

	uint64_t index_size;
	uint64_t index_end; /* how far its index is to reach next; 0 unless it waits for that */
	GList index_link;
	bool is_beyond_index; /* it holds something that no index can stand for */
} ArchiveFile;

/* HOST/NAME */
static inline const char *archive_file_name(const ArchiveFile *file)
{
	return strrchr(file->path, '/') - strcspn(file->run, "/");
}
