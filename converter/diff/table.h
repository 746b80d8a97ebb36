/* The ranked table of `stacktap diff`. */
#pragma once

#include "converter/profile/difference.h"

/* Prints the first `row_count` rows to standard output. */
void diff_print_table(const Profile *profile, const Difference *difference, guint row_count);

/* Says on stderr what was compared, how it was scaled, and what came of it. */
void diff_announce(const Profile *profile, const Difference *difference);
