/*
 * A file that only its owner can read and only one agent writes. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/stat.h>

typedef struct {
	const char *name;
	int fd;
	struct stat status; /* as it was found */
	bool was_created;
	bool has_begun; /* until this is set, a file that was created goes again when it is cleared
	                 */
} OwnedFile;

/*
 * Opens or creates `path` with O_WRONLY or O_RDWR, and locks it, but leaves its contents alone. A
 * pipe or a character device is just opened. Clear the file after a failure too.
 */
bool owned_file_init(OwnedFile *file, const char *path, int access, GError **error);
void owned_file_clear(OwnedFile *file);

/* Takes away the rights that others had to a file that was there before. Sets errno. */
bool owned_file_make_private(const OwnedFile *file);
