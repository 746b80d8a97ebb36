/*
 * Which files may be copied into an output that is passed around. A profile can name any path, so
 * its word is never enough: a file must be source by its name, and be vouched for.
 */
#pragma once

#include <stdbool.h>

#include "converter/profile/profile.h"

/* Whether every input is a trace that this machine has recorded since it last started. */
bool sharing_is_from_here(const Profile *profile);

/*
 * These take the real path of an open file, so that neither a link nor ".." can mislead them.
 */
bool sharing_is_source(const char *real_path);
bool sharing_is_below(const char *real_path, const char *top);
