/* Finds the functions that --calls names. */
#pragma once

#include "agent/source/calls/counting_places.h"

enum { MAX_PROBED_FUNCTIONS = 256 };

/* Of CountedFunction, with no places yet. Fails, with near names, if none or too many match. */
GArray *function_search(const ElfImage *image, const char *module, const char *glob,
                        GError **error);
