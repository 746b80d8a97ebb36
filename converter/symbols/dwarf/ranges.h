/* The addresses that an entry covers. */
#pragma once

#include "converter/symbols/dwarf/die.h"

typedef struct {
	const Unit *unit;
	enum { RANGES_DONE, RANGES_SINGLE, RANGES_PAIRS, RANGES_ENTRIES } kind;
	Cursor list;
	uint64_t base;
	uint64_t start; /* the current range */
	uint64_t end;
} Ranges;

Ranges ranges_of(const Die *die);

/* Steps to the first or the next range, which may be empty. */
bool ranges_next(Ranges *ranges);
