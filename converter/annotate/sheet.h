/* The rows of one function's listing, with their columns of costs. */
#pragma once

#include <stdio.h>

#include "converter/annotate/spots.h"
#include "converter/source/source_files.h"

typedef struct {
	Profile *profile;
	MetricId metric;
	SourceFiles *sources;
	FILE *out;
	GHashTable *said;   /* the warnings so far */
	GPtrArray *missing; /* the remarks about inlined lines that have no source */
	bool hides_inlined;

	const Spot *function;
} Sheet;

/* Warns once for each text. NULL is no warning. */
void sheet_warn(const Sheet *sheet, const char *text);

/* One warning for all of `missing`, since a library's inlined code has many files. */
void sheet_warn_of_missing(const Sheet *sheet);

/* The function's name and costs. `whole` is the profile's. */
void sheet_add_title(const Sheet *sheet, uint64_t whole);

/* `last` names the last column. */
void sheet_add_heading(const Sheet *sheet, const char *last);

/* `cost` is NULL to leave its columns empty. The text is printable. */
void sheet_add_row(const Sheet *sheet, const Cost *cost, const char *format, ...)
	G_GNUC_PRINTF(3, 4);

/* The row of a line of the function itself. `text` may be NULL. */
void sheet_add_line(const Sheet *sheet, const Cost *cost, const SourceText *text, uint32_t line);

/* The row of a line that is inlined, so many calls below the function, or is in another file. */
void sheet_add_inlined(const Sheet *sheet, const Cost *cost, Frame place, unsigned depth);
