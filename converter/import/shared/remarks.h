/* How importers say what they could not read. */
#pragma once

#include "converter/import/shared/input.h"
#include "converter/profile/profile.h"

/* Notes "NAME: WHAT: 12", unless the count is 0. */
void remark_count(Profile *profile, const Input *input, const char *what, uint64_t count);

/* The same as damage, which fails --strict. */
void remark_damage(Profile *profile, const Input *input, const char *what, uint64_t count);

/*
 * Settles what stopped an importer, if anything did. Damage after `kept` of `things` were read
 * becomes a gap that says so. Anything else is the error.
 */
bool remark_on_end(Profile *profile, const GError *problem, uint64_t kept, const char *things,
                   GError **error);
