/* The second half of `stacktap record`, which parses the target's files without root's rights. */
#pragma once

#include "converter/commands/convert.h"

/* As convert(). This process has given up its rights afterwards, for good. */
bool record_convert(char *trace, const ProfileOptions *options, Outputs *outputs, int *status,
                    GError **error);
