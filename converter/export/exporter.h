/* What an output format provides. A new one is a folder here and a row in formats.c. */
#pragma once

#include <stdio.h>

#include "converter/profile/difference.h"
#include "converter/profile/grouping.h"
#include "converter/profile/profile.h"

typedef struct {
	MetricId metric; /* the one to show, where a format has room for only one */
	Grouping grouping;
	bool lines;    /* tell a function's lines apart */
	bool inverted; /* leaves at the root */
	bool annotate; /* _[k], _[j] and _[i] in folded lines */

	/* The options that left part of the input out, as "--pid 7 --focus 'a|b'"; or NULL. */
	const char *filters;
	const Difference *difference; /* NULL unless two profiles are compared */
} ExportOptions;

typedef struct {
	const char *name;            /* for -f */
	const char *const *patterns; /* globs for the file's name, NULL-terminated */
	bool is_binary;              /* not for a terminal */
	bool shows_difference;       /* `stacktap diff` can write it */
	bool needs_timeline;

	/* The caller checks the stream for write errors. */
	bool (*write)(const Profile *profile, const ExportOptions *options, FILE *out,
	              GError **error);
} Exporter;

/*
 * The format called `name` or, if that is NULL, the one that `path` suggests. Else a usage error.
 */
const Exporter *exporter_choose(const char *name, const char *path, GError **error);
