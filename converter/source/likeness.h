/* Whether a text is the one that some functions were built from, as far as its lines can tell. */
#pragma once

#include "converter/source/source_text.h"

/* What a profile says of one source file. */
typedef struct {
	GArray *starts;     /* of FunctionStart */
	uint32_t last_line; /* the highest that has code */
} Expected;

typedef struct {
	const char *function;
	uint32_t line;
} FunctionStart;

typedef enum {
	LIKENESS_FOREIGN,   /* it mentions none of them, although a macro may have named them */
	LIKENESS_MOVED,     /* it is too short, or has one of them at another line */
	LIKENESS_UNTOLD,    /* they have no names to go by */
	LIKENESS_MENTIONED, /* it has their names, and their first lines need not */
	LIKENESS_CLOSE,     /* they start where they should */
} Likeness;

/* `flaw` gets a new phrase if it is too short or a function has moved, and else NULL. */
Likeness likeness_of(const SourceText *text, const Expected *expected, char **flaw);
