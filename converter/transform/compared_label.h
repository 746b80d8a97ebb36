/* What `diff --by` says when the input lacks its label. */
#pragma once

#include "converter/profile/profile.h"

/* Fails, with what there is to choose from, unless the profile has met the label, KEY=VALUE. */
bool compared_label_check(const Profile *profile, const char *label, GError **error);
