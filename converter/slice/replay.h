/* Reads a finished draft back. */
#pragma once

#include "common/trace/reader.h"
#include "converter/slice/draft_state.h"

/* The visitor needs no `gap`. Any fault of the draft, be it from when it was written, is an error.
 */
bool slice_replay(SliceDraft *draft, TraceVisitor visitor, GError **error);

/* Call it once for each sample. NULL if the draft is damaged. */
const Tag *slice_replay_next_tag(SliceDraft *draft);
