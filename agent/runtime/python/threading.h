/* Reads what the module `threading` knows of a running interpreter's threads. */
#pragma once

#include "agent/runtime/python/objects.h"

enum { MAX_THREADING_INTERPRETERS = 8 };

/* Where it keeps them in one process, as far as that has been found. Start from all zeros. */
typedef struct {
	struct ThreadingModule {
		uint64_t interpreter;
		uint64_t module_count; /* when it was last sought in vain */
		uint64_t threads;      /* its dictionary `_active`, or 0 */
	} modules[MAX_THREADING_INTERPRETERS];
	uint64_t thread_count; /* at the last look */
} PythonThreading;

/* A new copy of the name of the Thread with that `ident`, or NULL. */
char *python_threading_read_name(PythonThreading *threading, const PythonReader *reader,
                                 uint64_t ident);
