/*
 * Finds what an entry lies in. Entries have no link to their parents, so this starts at the root.
 */
#pragma once

#include "converter/symbols/dwarf/die.h"

bool tag_is_class(int tag);

/* The innermost namespace, class or function around the entry. */
bool nesting_read_scope(const Die *die, Die *scope);
