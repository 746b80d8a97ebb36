/* Finds the CPython interpreter in a process. */
#pragma once

#include "agent/process/address_space.h"
#include "agent/runtime/python/build.h"

typedef struct {
	HostModule *module;          /* NULL if there is none */
	PythonBuild *build;          /* the module's */
	struct python_layout layout; /* with the process's addresses; zeros if unsupported */
} PythonInterpreter;

/* Of several, it gives the first supported one. That is the program's own, if it has one. */
PythonInterpreter python_interpreter_find(const AddressSpace *space);
