/* The part of discovery.c that frames can do without: the collector, the GIL and the modules. */
#pragma once

#include "agent/runtime/python/witness.h"

/* What it cannot find stays 0. `interpreter` is the main one. */
void python_discover_extras(const Witness *witness, uint64_t interpreter);
