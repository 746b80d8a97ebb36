/* What an output format provides. A new one is a folder here and a row in formats.c. */
#pragma once

#include <stdio.h>

#include "converter/profile/difference.h"
#include "converter/profile/grouping.h"
#include "converter/profile/profile.h"
#include "converter/source/source_options.h"

typedef struct {
	MetricId metric; /* the one to show, where a format has room for only one */
	Grouping grouping;
	bool lines;    /* tell a function's lines apart */
	bool inverted; /* leaves at the root */
	bool annotate; /* _[k], _[j] and _[i] in folded lines */

	/* The options that left part of the input out, as "--pid 7 --focus 'a|b'"; or NULL. */
	const char *filters;
	const Difference *difference; /* NULL unless two profiles are compared */
	const SourceOptions *sources; /* NULL unless source lines are to be embedded */
	struct SliceDraft *draft;     /* the records that the profile was read from; or NULL */
} ExportOptions;

typedef struct {
	const char *name;            /* for -f */
	const char *const *patterns; /* globs for the file's name, NULL-terminated */
	bool is_binary;              /* not for a terminal */
	bool shows_difference;       /* `stacktap diff` can write it */
	bool shows_source;
	bool needs_timeline;
	bool writes_all_labels;
	bool is_trace; /* so it needs a draft, and is for its owner's eyes only */

	/* The caller checks the stream for write errors. */
	bool (*write)(const Profile *profile, const ExportOptions *options, FILE *out,
	              GError **error);
} Exporter;

extern const Exporter callgrind_exporter;
extern const Exporter dot_exporter;
extern const Exporter firefox_exporter, firefox_gzip_exporter;
extern const Exporter folded_exporter;
extern const Exporter html_exporter;
extern const Exporter pprof_exporter;
extern const Exporter speedscope_exporter;
extern const Exporter stk_exporter;
extern const Exporter svg_exporter;
