/* Makes one profile of two, laid out as profile/difference.h says. */
#pragma once

#include "converter/profile/difference.h"

/*
 * Adds `before` to `after`, and fills in the difference's sides and metrics. Both profiles are
 * changed, and need timelines. `wander` gets a double for each FunctionId: see diff_wander.h.
 */
bool diff_merge(Profile *before, Profile *after, Difference *difference, GArray *wander,
                GError **error);

/* Adds the width metric, once the scales are known. */
void diff_add_widths(Profile *profile, Difference *difference);
