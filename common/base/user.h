/* What another user could do, as the kernel itself judges it. Only root can ask. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "common/base/caller.h"

enum { NOBODY = 65534 };

/* The login name, or else the number. */
char *user_name(uid_t user);

/* As access(), for `name` in the folder `fd`, or with "" for `fd` itself. */
bool user_may(uid_t user, int fd, const char *name, int mode);

/* As mkdirat(), so that the folder is theirs from the start. Sets errno. */
bool user_make_folder(uid_t user, int folder, const char *name, mode_t mode);
