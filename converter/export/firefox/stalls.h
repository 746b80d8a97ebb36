/* A profile's stalls as markers. */
#pragma once

#include "converter/export/shared/steps.h"
#include "converter/profile/markers.h"

#define FIREFOX_STALL_TYPE "stall"

enum { FIREFOX_STALL_FIELDS = 7 };

/* A new array of the Stalls, less those that the input brought a marker for. */
GArray *firefox_stalls_list(const Profile *profile);

/* It uses `fields`. Its texts live as long as the sequence. */
NewMarker firefox_stall_marker(const Sequence *sequence, Stall stall,
                               MarkerField fields[FIREFOX_STALL_FIELDS]);
