/* Where source files are sought, and what for. */
#pragma once

#include "converter/symbols/symbolize.h"

typedef struct {
	char **folders;               /* of --source-dir; NULL-terminated, or NULL */
	const SymbolOptions *symbols; /* for its sysroot, and the server of its places */
	bool is_for_sharing;          /* so only what sharing.h allows is opened */
} SourceOptions;
