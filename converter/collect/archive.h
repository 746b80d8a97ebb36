/* The collector's folder: its files, oldest first, and which of them have to go. */
#pragma once

#include "converter/collect/archive_indexes.h"
#include "converter/collect/block_checker.h"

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

ArchiveIndexes *archive_indexes(Archive *archive);

/* Deletes what is past the limits. False if files in use keep it above them. */
bool archive_prune(Archive *archive);
