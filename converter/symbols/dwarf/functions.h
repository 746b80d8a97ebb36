/* Gives every copy of a function, inlined or not and in whichever unit, the same SourceFunction. */
#pragma once

#include "common/elf/symbols.h"
#include "converter/symbols/dwarf/scopes.h"
#include "converter/symbols/dwarf/source_map.h"

typedef struct FunctionSet FunctionSet;

/* Functions are added to `map`. `walked` are the units that were hit. */
FunctionSet *function_set_new(SourceMap *map, const SymbolTable *symbols, const UnitScopes *walked,
                              size_t walked_count);
void function_set_free(FunctionSet *set);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FunctionSet, function_set_free)

/* The function that the entry is a copy of, or NULL if it has no name. */
SourceFunction *function_set_find(FunctionSet *set, Unit *unit, DieId id);
