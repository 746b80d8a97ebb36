/* Yields the files of one build, the nearest first. A file of another build is never among them. */
#pragma once

#include "common/elf/image.h"
#include "converter/symbols/places.h"

typedef struct {
	char *path;
	ElfImage *image;
} FoundFile;

/* `opener` may be NULL. */
FoundFile *found_file_open(const Opener *opener, const char *path, GError **error);
void found_file_free(FoundFile *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FoundFile, found_file_free)

/* A separate debug file has the program headers without their contents. */
bool found_file_has_code(const FoundFile *file);

/* A new buffer with a section of at most `max_size` bytes, or NULL. */
GBytes *found_file_section(const FoundFile *file, const char *name, size_t max_size);

typedef struct {
	const char *path; /* where it was recorded; may be empty */
	const char *build_id;
	bool build_id_is_hash;
} Build;

typedef struct FileSearch FileSearch;

/* Damaged debug files are described in `warnings`, an array of strings that it does not own. */
FileSearch *file_search_new(const Places *places, Build build, GPtrArray *warnings);
void file_search_free(FileSearch *search);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FileSearch, file_search_free)

/* NULL at the end. The costly places, folders to list and servers, are reached last. */
FoundFile *file_search_next(FileSearch *search);

/* The program itself, from a debuginfod server; or NULL. */
FoundFile *file_search_download_program(FileSearch *search);

/* What was wrong with the first file that was refused, or NULL. */
const char *file_search_refusal(const FileSearch *search);
