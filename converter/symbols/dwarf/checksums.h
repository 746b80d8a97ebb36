/* The checksums that DWARF 5 can have of a unit's source files. libdw 0.188 passes over them. */
#pragma once

#include "converter/symbols/dwarf/unit.h"

/* A new text: the MD5, in hex, of the source file with that number. NULL if there is none. */
char *source_file_checksum(Unit *unit, uint64_t number);
