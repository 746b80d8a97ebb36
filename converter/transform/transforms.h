/* The table of transforms. */
#pragma once

#include "converter/transform/transform.h"

/* In the order in which they are applied. */
extern const Transform *const transforms[];
extern const size_t transform_count;
