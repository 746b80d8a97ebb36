/* Where an instruction is in the source: in its function, and in each one that is inlined there. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { MAX_SOURCE_PLACES = 128 };

/* Texts are never NULL. */
typedef struct {
	const char *function;
	const char *function_file;
	uint32_t first_line; /* of the function; 0 if unknown */
	uint32_t line;
	const char *file; /* of the line */
} SourcePlace;

/* One allocation with its texts, for g_free(). */
typedef struct {
	size_t count;
	SourcePlace places[]; /* the outermost first */
} SourceChain;
