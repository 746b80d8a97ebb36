/* Whether a text is the one that a function was built from, as far as its lines can tell. */
#pragma once

#include "converter/source/source_text.h"

typedef enum {
	LIKENESS_NONE,   /* it is too short, or has the function at another line */
	LIKENESS_FAINT,  /* it never mentions the function, which a macro may have named */
	LIKENESS_UNTOLD, /* the function has no name or first line to go by */
	LIKENESS_CLOSE,  /* the function starts where it should */
} Likeness;

typedef struct {
	const char *function;
	uint32_t first_line; /* 0 if it is unknown, or in another file */
	uint32_t last_line;
} Expected;

/* With LIKENESS_NONE, `reason` gets a new phrase. */
Likeness likeness_of(const SourceText *text, Expected expected, char **reason);
