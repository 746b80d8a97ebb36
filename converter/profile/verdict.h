/* The quality report in short, and what --strict makes of it. */
#pragma once

#include "common/base/error.h"
#include "converter/profile/assessment.h"

/* A new list of the phrases for each threshold that the profile fails. */
char **verdict_faults(const Assessment *assessment);

/* Under `strict`, says what fails. Gives the status to exit with. */
ExitStatus verdict_enforce(const Assessment *assessment, bool strict);

/* Says in a few lines on stderr how good the profile is, then does the same. */
ExitStatus verdict_announce(const Profile *profile, bool strict);
