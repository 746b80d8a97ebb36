/* The two forms of `stacktap info`. Both go to standard output. */
#pragma once

#include "converter/profile/assessment.h"

void info_print_text(const Assessment *assessment);
void info_print_json(const Assessment *assessment);

/* For text.c. */
void info_print_fleet(const Profile *profile);
