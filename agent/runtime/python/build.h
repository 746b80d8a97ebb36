/* Tells whether a file is a CPython interpreter, and how that one lays out its memory. */
#pragma once

#include "agent/runtime/python/collector.h"
#include "agent/runtime/python/evaluator.h"
#include "agent/runtime/python/layouts.h"

typedef enum {
	PYTHON_READABLE,
	PYTHON_UNPROVEN, /* it has a table that we do not know, and a process must confirm it */
	PYTHON_UNREADABLE,
} PythonStanding;

/* Addresses are the file's own. */
typedef struct {
	PythonStanding standing;
	char version[32]; /* in words */
	struct python_layout layout;
	uint64_t runtime;   /* _PyRuntime */
	uint64_t code_type; /* PyCode_Type */
	PythonTable table;
	unsigned failed_proofs;
	int64_t next_proof_ns;
	PythonCollector collector;
	PythonEvaluator evaluator;
} PythonBuild;

/* NULL for any other file, which costs no read. Release it with g_free(). */
PythonBuild *python_build_read(const ElfImage *image, const char *path);
