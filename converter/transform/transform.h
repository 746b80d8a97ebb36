/*
 * An option that changes a symbolized profile. A new one is a file here and a row in transform.c;
 * every verb that reads a profile then offers it.
 */
#pragma once

#include "converter/profile/profile.h"

typedef struct {
	const char *section;  /* of the help: "Select", "Shape" or "Edit" */
	const char *option;   /* without its dashes */
	const char *argument; /* for the help; NULL if the option takes none */
	const char *help;
	bool needs_timeline; /* or markers */

	/* `values` has one text for each time the option was given, or is NULL if it takes none. */
	bool (*check)(char *const *values, GError **error); /* before any input; may be NULL */
	bool (*apply)(Profile *profile, char *const *values, GError **error);
} Transform;

extern const Transform no_inline_transform;

/* In the order in which they are applied. */
extern const Transform *const transforms[];
extern const size_t transform_count;
