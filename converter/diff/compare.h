/* Compares two profiles in each metric that both have: docs/compare.md. */
#pragma once

#include "converter/diff/scale.h"

/*
 * Makes `after` the profile of both, as profile/difference.h says, and fills in the difference,
 * whose sides have their names. Both profiles are loaded as `is_compared`, both are changed, and
 * both must outlive the difference.
 */
bool diff_compare(Profile *before, Profile *after, Normalization normalization,
                  Difference *difference, GError **error);
