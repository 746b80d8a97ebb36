/* The second step to a slice. */
#pragma once

#include "converter/slice/draft.h"

/* After all filters have been applied to the draft's profile. `options` says which they were, or is
 * NULL. The caller checks the stream. */
bool slice_write(SliceDraft *draft, const char *options, FILE *out, GError **error);
