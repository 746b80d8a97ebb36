/*
 * The lines of DTrace's aggregations. An entry's fields and its value follow each other on a line,
 * but each stack begins with a line break, and has one after each frame:
 *
 *	  bash                  1234       strings are indented by 2, and numbers right-aligned
 *	              genunix`read+0x2b
 *	                                   so a blank line parts two stacks
 *	              libc.so.1`read+0xa
 *	               17
 */
#pragma once

#include "converter/import/shared/lines.h"

typedef enum { LINE_OTHER, LINE_FIELDS, LINE_NUMBER, LINE_FRAME, LINE_HISTOGRAM } LineKind;

typedef struct {
	LineKind kind;
	uint64_t blanks; /* before it */
} LineShape;

LineKind dtrace_line_kind(Text line);

/* What has come before a line of fields. */
typedef struct {
	uint64_t blanks;
	bool is_first;     /* of an entry */
	bool follows_peer; /* the entry before began with fields */
} FieldsContext;

typedef enum {
	ROLE_FIELDS,
	ROLE_VALUE, /* its last word is the entry's value */
	ROLE_ALONE, /* likewise; but its stacks are empty, or its aggregation has none */
	ROLE_ROW,   /* of an aggregation that has no stacks */
} FieldsRole;

/* A number that ends a line may be a field or the value, and only the lines around it tell. */
FieldsRole dtrace_fields_role(Text line, FieldsContext context, LineShape next);
