/* Tells an allocator's code from the rest of a file into which it is linked. */
#pragma once

#include "agent/source/heap/allocators/allocator.h"

/*
 * A new set of the addresses of these HeapFunctions, and of all functions that they reach by jumps
 * alone, and so may have given their frame to. The module must be open.
 */
GHashTable *own_code_find(HostModule *module, const GArray *functions);
