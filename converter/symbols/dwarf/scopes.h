/* Finds the function and the inlined calls around each query, in one walk over a unit. */
#pragma once

#include "converter/symbols/dwarf/die.h"
#include "converter/symbols/dwarf/query.h"

/* A function's own code, or one inlined call. */
typedef struct {
	DieId die;
	uint32_t caller;    /* the scope that it was inlined into, or 0 */
	uint32_t outermost; /* the scope at the end of that chain */
	uint32_t call_file;
	uint32_t call_line;
} Scope;

/* Code of a function that is not inlined, whether it was hit or not. */
typedef struct {
	DieId die;
	uint64_t address;
} Body;

typedef struct {
	Unit *unit;
	GArray *scopes; /* of Scope, counting from 1 */
	GArray *bodies; /* of Body */
} UnitScopes;

/* Sets the `scope` of the queries. */
void unit_scopes_init(UnitScopes *found, Unit *unit, const Queries *queries);
void unit_scopes_clear(UnitScopes *found);
