/* Gives a profile's timeline its stalls and its idle waits, from the samples as they are read. */
#pragma once

#include "converter/profile/profile.h"

typedef struct StallSearch StallSearch;

/* It watches from now on. The profile must keep a timeline. `least_ns` is 0 for the default. */
StallSearch *stall_search_new(Profile *profile, int64_t least_ns);
void stall_search_free(StallSearch *search);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(StallSearch, stall_search_free)

/* After the last input, and before samples or stacks are rewritten. */
void stall_search_finish(StallSearch *search);
