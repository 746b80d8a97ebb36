/* The addresses that an entry covers. */
#pragma once

#include "converter/symbols/dwarf/die.h"

typedef struct {
	Die die;
	ptrdiff_t position; /* as dwarf_ranges() takes it */
	Dwarf_Addr base;
	Dwarf_Addr start; /* the current range */
	Dwarf_Addr end;
} Ranges;

Ranges ranges_of(const Die *die);

/* Steps to the first or the next range, which may be empty. */
bool ranges_next(Ranges *ranges);
