/* The part of discovery.c that finds where strings have their text. */
#pragma once

#include "agent/runtime/python/witness.h"

/* It fails unless this string is in ASCII, and has at least four characters. */
bool python_discover_strings(Witness *witness, uint64_t string);
