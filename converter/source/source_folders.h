/* The files below the --source-dir folders. They are listed once, when first asked for. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct SourceFolders SourceFolders;

typedef struct {
	const char *path;
	const char *top; /* the folder that it is below, as it was given */
	unsigned steps;  /* how many parts, from the end, it shares with the recorded path */
} FolderMatch;

/* `folders` is NULL-terminated, or NULL, and must outlive the result. */
SourceFolders *source_folders_new(char **folders);
void source_folders_free(SourceFolders *folders);

/* A new array of FolderMatch: the files of that name, those that share the most first. */
GArray *source_folders_find(SourceFolders *folders, const char *recorded);
