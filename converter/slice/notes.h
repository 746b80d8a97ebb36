/* An agent's note may name a program or a thread. In a slice it names only those that are there. */
#pragma once

#include "converter/slice/draft_state.h"

/* A new set of the draft's names that no sample of the finished profile has. */
GHashTable *slice_notes_find_absent(const SliceDraft *draft);

/* A new text, with a mark for each of those names. */
char *slice_notes_conceal(GHashTable *absent, const char *note);
