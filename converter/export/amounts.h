/* A metric's values and their changes, as people read them. */
#pragma once

#include "common/base/units.h"
#include "converter/profile/profile.h"

ShortText format_amount(const Profile *profile, MetricId metric, double value); /* "1.2 ms", "34" */
ShortText format_signed_amount(const Profile *profile, MetricId metric, double value);

/* "+10.0%", "new" or "gone" */
ShortText format_growth(double before, double after);
