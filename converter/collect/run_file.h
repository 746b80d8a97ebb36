/* Stores one run's blocks in the archive: finds where it left off, appends, and rotates. */
#pragma once

#include "converter/collect/archive.h"

/* The end of a file, where the next block goes. */
typedef struct {
	RunPosition position;
	uint64_t segment_offset;
	uint64_t segment_sequence;
	int64_t end_ns; /* of the last block */
} RunTail;

typedef struct {
	Archive *archive;
	char *run;
	ArchiveFile *file; /* NULL until a segment begins */
	int64_t first_ns;  /* the end of the file's first block */
	RunTail tail;
	bool is_full; /* the next segment begins a new file */
} RunFile;

/* Takes `run`. What a killed collector left of a block is cut off. Clear it even on failure. */
bool run_file_init(RunFile *run_file, Archive *archive, char *run, uint64_t run_id, GError **error);
void run_file_clear(RunFile *run_file);

static inline bool run_file_will_rotate(const RunFile *run_file, const BlockHeader *header)
{
	return !run_file->file || (run_file->is_full && header->flags & BLOCK_FIRST_OF_SEGMENT);
}

/* The block must have been checked against `tail.position`. */
bool run_file_add(RunFile *run_file, const BlockHeader *header, const void *block, GError **error);
