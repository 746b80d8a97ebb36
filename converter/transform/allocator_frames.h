/* The leaf of a heap's stack should be the function that wanted the memory. */
#pragma once

#include "converter/profile/profile.h"

/* Drops the innermost frames that only pass a request on. Call it once frames have names. */
void allocator_frames_drop(Profile *profile);
