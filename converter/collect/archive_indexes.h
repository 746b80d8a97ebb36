/* The indexes in the collector's folder: how much they take, and which are to be written. */
#pragma once

#include "converter/collect/archive_file.h"
#include "converter/collect/archive_folder.h"

#define INDEX_ALL UINT64_MAX

/* Start from all zeros, and the folder. */
typedef struct {
	ArchiveFolder *folder;
	uint64_t size;
	GQueue waiting;
	ArchiveFile *current; /* of the job; or NULL */
} ArchiveIndexes;

typedef struct {
	int trace_fd;
	int index_fd;
	uint64_t end; /* as was asked for */
	struct stat trace;
	bool is_impossible; /* the outcome */
} IndexJob;

/* For a file that was there at the start. Its index may be missing or old. */
void archive_indexes_take_stock(ArchiveIndexes *indexes, ArchiveFile *file);

/* If HOST/NAME is the index of a file with such a name as `traces`, which someone has deleted. */
void archive_indexes_delete_orphan(const ArchiveIndexes *indexes, const char *host,
                                   const char *name, const GRegex *traces);

void archive_indexes_delete(const ArchiveIndexes *indexes, const ArchiveFile *file);

/* Before the file is freed. */
void archive_indexes_forget(ArchiveIndexes *indexes, ArchiveFile *file);

/* Asks for the file's index to reach `end`, where a segment begins, or INDEX_ALL. */
void archive_indexes_want(ArchiveIndexes *indexes, ArchiveFile *file, uint64_t end);

/* Opens the file that was asked for last, and its index. False if none waits. One at a time. */
bool archive_indexes_begin_job(ArchiveIndexes *indexes, IndexJob *job);

/* Closes both, and counts the index. One that is empty is deleted. */
void archive_indexes_end_job(ArchiveIndexes *indexes, IndexJob *job);
