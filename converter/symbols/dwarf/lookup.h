/* Looks many addresses up in one file's DWARF. Only the units that hold one are read. */
#pragma once

#include "common/elf/symbols.h"
#include "converter/symbols/dwarf/source_map.h"
#include "converter/symbols/dwarf/unit.h"

typedef struct {
	const uint64_t *addresses; /* ascending */
	size_t address_count;
	const ElfImage *image;
	const SymbolTable *symbols;
	DebugFile *file;
	bool wants_checksums;

	/* As split_unit_open(), wherever that unit is. Called on several threads. */
	Unit *(*open_split_unit)(Unit *skeleton, void *context);
	void *context;
} Lookup;

/* Fails if anything that was read is damaged. */
SourceMap *lookup_run(const Lookup *lookup, GError **error);
