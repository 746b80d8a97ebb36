/* Uncompressed DWARF has no checksum, so its names are checked against the symbol table's. */
#pragma once

#include "converter/symbols/dwarf/lookup.h"

/* Whether the functions that `map` gives for the addresses are ones that the symbols know. */
bool cross_check_names(const Lookup *lookup, const SourceMap *map);
