/*
 * What the converter knows of a language's runtime. A new one is a folder here and a row in
 * runtimes.c. How it spells the names in its perf map is in common/jit/naming.h.
 */
#pragma once

#include <stdbool.h>

enum { MAX_RUNTIME_PATTERNS = 6, MAX_RUNTIME_SUFFIXES = 9 };

typedef enum {
	CHORE_GC = 1 << 0,
	CHORE_LOCK = 1 << 1, /* counts only where it goes on to wait for a condition variable */
} ChoreKind;

/* Work of an interpreter's own that keeps a frame when its native frames are folded away. */
typedef struct {
	const char *function; /* native, in the interpreter's file */
	ChoreKind kind;
	const char *mark; /* the frame's name, which the agent writes too */
} Chore;

typedef struct {
	/* For the samples in which the program's own functions are missing: */
	const char *name; /* in JSON; NULL for generated code of no known runtime */
	const char *what; /* completes "the samples run ..." */
	const char *cure;
	bool interprets; /* so any stack that passes through it lacks functions */
	bool compiles;   /* so nameless generated code in its process is its own */

	/* Globs that do not begin with a wildcard. */
	const char *files[MAX_RUNTIME_PATTERNS];
	const char *functions[MAX_RUNTIME_PATTERNS]; /* for a program that links it in */

	const Chore *chores;    /* may be NULL; ends with a zeroed one */
	const char *allocators; /* a regular expression for its wrappers of malloc(); or NULL */

	const char *source_suffixes[MAX_RUNTIME_SUFFIXES + 1];
	bool starts_at_name; /* a function's first line is the one that has its name */
} KnownRuntime;
