/* Tells an object from the next one at its address, by what it holds. */
#pragma once

#include "agent/process/memory.h"

/*
 * Of its first bytes; never 0 unless they cannot be read. Pointers and zeros count alike, since the
 * links of a list or a tree change while its nodes live.
 */
uint64_t print_of_contents(ProcessMemory *memory, uint64_t address, uint64_t size);
