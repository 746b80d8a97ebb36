/* What a comparison says about its hosts. Each is a new sentence, and not yet printable. */
#pragma once

#include "converter/profile/difference.h"

char *host_text_describe_use(const Difference *difference);

/* `odd` is of OddHost, and not empty. */
char *host_text_describe_odd(const Profile *profile, const Difference *difference,
                             const GArray *odd);
