/* The labels of a series, in the form and number that Pyroscope takes. */
#pragma once

#include "converter/profile/profile.h"

enum { PUSH_MAX_LABELS = 30 - 1 }; /* __name__ comes on top */

/* Values by name. `host` is for samples that name none. Sets `has_all` to false if some are cut. */
GHashTable *push_labels_new(const Profile *profile, Sample sample, const char *host, bool *has_all);

/*
 * A copy that says not to take the difference from the profile before, as Pyroscope would for Go's
 * alloc_*. If there is no room for that, the last by name gives way of those that may.
 */
GHashTable *push_labels_of_increments(GHashTable *labels);

/* A text that is equal just for equal labels. */
char *push_labels_identity(GHashTable *labels);

/*
 * A new string that Pyroscope takes as a name. `prefix` goes before a start that it would refuse.
 */
char *push_labels_word(const char *text, const char *prefix);
