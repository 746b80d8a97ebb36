/* Finds the code of the native function that runs Python's frames. Every build exports it. */
#pragma once

#include "agent/runtime/python/routine.h"

#define PYTHON_EVALUATOR_NAME "_PyEval_EvalFrameDefault"

enum { MAX_EVALUATOR_EDGES = 128 };

typedef struct {
	Routine routine;
	/* The code in which it may not have linked its frame yet, or may have unlinked it. */
	CodePart edges[MAX_EVALUATOR_EDGES];
	size_t edge_count;
	bool was_sought;
} PythonEvaluator;

/* Does nothing if that has been tried. */
void python_evaluator_seek(PythonEvaluator *evaluator, const CodeFile *file);
