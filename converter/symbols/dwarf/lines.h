/* Finds lines by running a unit's line program past the sorted queries. No table is built. */
#pragma once

#include "converter/symbols/dwarf/query.h"
#include "converter/symbols/dwarf/unit.h"

void lines_answer(const Unit *unit, const Queries *queries);
