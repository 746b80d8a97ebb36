/* From inputs to a profile that is ready to show: import, select, symbolize, transform. */
#pragma once

#include "converter/commands/shared/profile_options.h"

/*
 * Merges the inputs, where "-" is standard input and a folder is the traces below it. The result's
 * default metric is the one to show. It is empty only if the inputs are: a selection that leaves
 * nothing is an error.
 */
Profile *pipeline_load(char *const *paths, const ProfileOptions *options, GError **error);
