/*
 * Spells out the name of a C++ function that has no mangled name, which gcc leaves out for lambdas,
 * static functions and all in unnamed namespaces. The result looks like a demangled name.
 */
#pragma once

#include "converter/symbols/dwarf/declaration.h"

char *cxx_name_of(const Declaration *function);

/* Gives a function that has no file and line, as gcc's lambdas have none, those of its class. */
void cxx_place_by_class(Declaration *function);
