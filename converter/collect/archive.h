/* The collector's folder: its files, oldest first, and which of them have to go. */
#pragma once

#include <sys/stat.h>

#include "converter/collect/block_checker.h"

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

typedef struct {
	const char *folder;
	uint64_t max_size; /* 0 for no limit, likewise */
	int64_t max_age_ns;
} ArchiveConfig;

typedef struct Archive Archive;

/* Creates the folder if need be, locks it, and takes stock. `config` must outlive it. */
Archive *archive_open(const ArchiveConfig *config, GError **error);
void archive_free(Archive *archive);

/* The HOST/RUN of a run, in which the host's name has become a harmless name for a folder. */
char *archive_name_run(const char *host, size_t host_size, uint64_t run_id);

/* The run's newest file, or NULL. */
ArchiveFile *archive_find(const Archive *archive, const char *run);

/* With O_RDWR, or -1. If the folder has gone, it is made again first. */
int archive_open_file(Archive *archive, const ArchiveFile *file, GError **error);

/* Creates an empty file for a run, to begin with this block. */
ArchiveFile *archive_create(Archive *archive, const char *run, const BlockHeader *first,
                            GError **error);

/* Adds a block, after a file header if it is the first. A failure leaves the file as it was. */
bool archive_append(Archive *archive, ArchiveFile *file, const void *block, size_t size,
                    GError **error);

void archive_note_size(Archive *archive, ArchiveFile *file, uint64_t size);

/*
 * For a run's newest file that someone has removed or replaced. Gives the one before it, or NULL.
 */
ArchiveFile *archive_forget_missing(Archive *archive, ArchiveFile *file);

#define INDEX_ALL UINT64_MAX

/* Asks for the file's index to reach `end`, where a segment begins, or INDEX_ALL. */
void archive_want_index(Archive *archive, ArchiveFile *file, uint64_t end);

typedef struct {
	int trace_fd;
	int index_fd;
	uint64_t end; /* as was asked for */
	struct stat trace;
	bool is_impossible; /* the outcome */
} IndexJob;

/* Opens the file that was asked for last, and its index. False if none waits. One at a time. */
bool archive_begin_index(Archive *archive, IndexJob *job);

/* Closes both, and counts the index. One that is empty is deleted. */
void archive_end_index(Archive *archive, IndexJob *job);

/* Deletes what is past the limits. False if files in use keep it above them. */
bool archive_prune(Archive *archive);
