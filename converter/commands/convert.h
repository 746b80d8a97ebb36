/* The work of `stacktap convert`, which other verbs end with. */
#pragma once

#include "converter/commands/shared/outputs.h"
#include "converter/commands/shared/profile_options.h"

/* `outputs` are planned and `options` checked. `status` is what --strict makes of the profile. */
bool convert(char *const *inputs, const ProfileOptions *options, Outputs *outputs, int *status,
             GError **error);
