/* Prints functions' listings, the costliest first, and says what each lacks. */
#pragma once

#include <stdio.h>

#include "converter/profile/profile.h"
#include "converter/source/source_options.h"

typedef struct {
	const char *pattern; /* a function of just that name leads. With NULL they rank by SELF */
	guint64 limit;       /* 0 for none */
	bool shows_code;
	bool hides_inlined;
	const SourceOptions *sources; /* its symbols have places */
} AnnotationOptions;

/* In the default metric. `wanted` is by FunctionId. Fails if none of them costs anything. */
bool annotation_print(Profile *profile, const bool *wanted, const AnnotationOptions *options,
                      FILE *out, GError **error);
