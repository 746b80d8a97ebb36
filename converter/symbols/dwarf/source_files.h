/* The names of a unit's source files. */
#pragma once

#include "converter/symbols/dwarf/unit.h"

/*
 * The path of the unit's source file with that number, or NULL. It has no "." or inner "..", so
 * that units agree on it. The unit owns it. Only one thread at a time may ask about a file.
 */
const char *source_file_path(Unit *unit, uint64_t number);
