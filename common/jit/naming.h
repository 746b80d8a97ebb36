/*
 * How one runtime spells its code in a perf map or a jitdump. A new one is
 * common/runtime/NAME/jit_naming.c and a row in function.c. It goes by the name alone, since perf
 * script's text says nothing else of a process, and must leave the names of all others alone.
 */
#pragma once

#include <stdbool.h>

#include "common/jit/names.h"

/* A function as it is shown. The strings are owned. */
typedef struct {
	char *name;
	char *file;
	char *module; /* the runtime's own unit of code, or NULL */
	uint32_t line;
} JitFunction;

/* Each may be NULL. */
typedef struct {
	/* Fills in a zeroed function, or gives false. With no file it gets that of its code. */
	bool (*take)(const char *name, JitFunction *function);

	/*
	 * A new list of at most `most` functions, the outermost first; NULL if it names just one.
	 */
	char **(*split_inlined)(const char *name, int most);

	/* Whether no symbol of native code is spelled so. */
	bool (*is_unmistakable)(const char *name);
} JitNaming;
