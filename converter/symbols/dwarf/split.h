/* Split DWARF: the part of a unit that lies in a .dwo file, or in a .dwp package of them. */
#pragma once

#include "converter/symbols/dwarf/unit.h"

/*
 * The unit that belongs to `skeleton`, if the sections of that .dwo or .dwp file have it. Its
 * `file` is new, and shares the sections' storage. A file of another build gives NULL and no error.
 */
Unit *split_unit_open(const DebugSections *sections, Unit *skeleton, GError **error);
