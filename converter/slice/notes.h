/* An agent's note may name a program or a thread. In a slice it names only those that are there. */
#pragma once

#include "converter/slice/draft_state.h"

/* A new set of the names and paths that the samples of the finished profile have. */
GHashTable *slice_notes_list_present(const Profile *profile);

/* A new text, with a mark for each other path, and for each other name that the draft has seen. */
char *slice_notes_conceal(const SliceDraft *draft, GHashTable *present, const char *note);

/* A new text: the options, which are quoted as for a shell, without the patterns of --ignore. */
char *slice_notes_conceal_ignored(const char *options);
