/* Finds the file and line of each query. Only the sequences that hold one are decoded. */
#pragma once

#include "converter/symbols/dwarf/query.h"
#include "converter/symbols/dwarf/unit.h"

void lines_answer(Unit *unit, const Queries *queries);
