/* The files below the --source-dir folders. They are listed once, when first asked for. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct SourceFolders SourceFolders;

typedef struct {
	const char *path;
	const char *top; /* the folder that it is below, as it was given */
	unsigned rank;   /* rises with the end that it shares with the recorded path */
	bool is_whole;   /* that end is all of the recorded path, and more than a name */
} FolderMatch;

/* `folders` is NULL-terminated, or NULL, and must outlive the result. */
SourceFolders *source_folders_new(char **folders);
void source_folders_free(SourceFolders *folders);

/* A new array of FolderMatch: the files of that name, the highest rank first. */
GArray *source_folders_find(SourceFolders *folders, const char *recorded);
