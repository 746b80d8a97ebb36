/* Uncompressed DWARF has no checksum, so its names are checked against the symbol table's. */
#pragma once

#include "converter/symbols/dwarf/lookup.h"

typedef enum { NAMES_AGREE, SOME_NAMES_DIFFER, MOST_NAMES_DIFFER } Agreement;

/* Marks as contradicted the functions of `map` that have code but that no symbol is named after. */
Agreement cross_check_names(const Lookup *lookup, SourceMap *map);
