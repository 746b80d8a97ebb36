/* Lets a process that has given up root's rights read programs and debug files, and no others. */
#pragma once

#include "common/elf/image.h"

typedef struct Opener Opener;

/* Call it while root's rights last, and there are no other threads. */
Opener *opener_new(GError **error);
void opener_free(Opener *opener);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Opener, opener_free)

/*
 * As elf_image_open(). With no opener, or for a file that is open to this process, it is just that.
 */
ElfImage *opener_open(const Opener *opener, const char *path, GError **error);

/* Whether there is an opener, and only it can tell what is at the path. */
bool opener_is_needed(const Opener *opener, const char *path);
