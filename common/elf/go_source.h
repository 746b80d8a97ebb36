/* Files, lines and inlined functions, as Go's runtime itself finds them in its table. */
#pragma once

#include "common/elf/go_table.h"
#include "common/elf/source_place.h"

/* Whether the trees of inlined calls can be found. Without them a line could be another's. */
bool go_source_is_readable(GoTable *table);

/* A new chain; or NULL if the table does not cover the address, or any part does not check out. */
SourceChain *go_source_find(GoTable *table, uint64_t address);
