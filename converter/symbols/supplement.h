/* Finds the file to which dwz moved what several debug files share. */
#pragma once

#include "converter/symbols/dwarf/unit.h"
#include "converter/symbols/file_search.h"

/* `supplement` is left NULL if the file needs none. */
bool supplement_load(const Places *places, const FoundFile *file, GPtrArray *warnings,
                     DebugFile **supplement, GError **error);
