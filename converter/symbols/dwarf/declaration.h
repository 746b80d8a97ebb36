/* What an entry says about a function, together with the entries that it completes. */
#pragma once

#include "converter/symbols/dwarf/die.h"

typedef struct {
	const char *name;         /* unqualified; or NULL */
	const char *linkage_name; /* or NULL */
	const char *file;         /* or NULL */
	uint32_t line;
	bool is_external;
	Die definition; /* the one entry that all inlined and other copies come from */
	Die first; /* the earliest declaration, which lies in the function's class or namespace */
} Declaration;

void declaration_read(const Die *die, Declaration *declaration);

/* Follows a copy of a function back to the entry that is Declaration.definition. */
void declaration_find_definition(Die *die);
