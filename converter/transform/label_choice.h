/* Which label, if any, each function gets from a label file's rules. */
#pragma once

#include "converter/profile/profile.h"

/* A new array, by FunctionId, of label names or 0. `rules` has the LabelRules of `path`. */
StringId *label_choose(Profile *profile, const char *path, const GArray *rules, GError **error);
