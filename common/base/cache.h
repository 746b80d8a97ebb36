/* The user's folder for what only saves time. */
#pragma once

#include <stdint.h>

/*
 * A new string: ~/.cache/NAME, which is made if need be. NULL if it is not this user's own: under
 * sudo the home folder can be the caller's, and root must neither trust nor litter it.
 */
char *cache_folder(const char *name);

/* Deletes the oldest of the files with `mark` in their names, until the rest take at most `size`.
 */
void cache_shrink(const char *folder, const char *mark, uint64_t size);
