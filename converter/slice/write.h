/* The second step to a slice. */
#pragma once

#include "converter/slice/draft.h"

/* After all filters have been applied to the draft's profile. The caller checks the stream. */
bool slice_write(SliceDraft *draft, FILE *out, GError **error);
