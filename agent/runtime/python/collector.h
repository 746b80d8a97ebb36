/*
 * Finds the code of CPython's cycle collector. The interpreter notes that a collection is going on,
 * but not in which thread or below which frame, and a finalizer can let other threads run. Only the
 * native stack tells. The collector's functions are static, so a stripped file does not name them,
 * but PyGC_Collect is exported and calls them.
 */
#pragma once

#include "agent/runtime/python/routine.h"

typedef struct {
	CodePart parts[2 * MAX_ROUTINE_PARTS];
	size_t count;
	bool was_sought;
} PythonCollector;

/* Finds the functions that a whole collection runs under, unless that has been tried. */
void python_collector_seek(PythonCollector *collector, const CodeFile *file);
