/* The part of discovery.c that needs a thread's frames. */
#pragma once

#include "agent/runtime/python/witness.h"

/* Finds how the thread leads to frames, those to code, and that to strings and lines. */
bool python_discover_frames(Witness *witness, uint64_t thread);
