/* Finds the CPython interpreter in a process, and its code in a stack. */
#pragma once

#include "agent/process/address_space.h"
#include "agent/runtime/python/build.h"
#include "common/trace/writer.h"

typedef struct {
	HostModule *module;          /* NULL if there is none */
	PythonBuild *build;          /* the module's */
	uint64_t bias;               /* what the process adds to the file's addresses */
	struct python_layout layout; /* with the process's addresses; zeros unless it is readable */
} PythonInterpreter;

/* Of several, it gives the first readable one. That is the program's own, if it has one. */
PythonInterpreter python_interpreter_find(const AddressSpace *space);

/* These give NULL if its file is not open. */
const PythonCollector *python_interpreter_collector(const PythonInterpreter *interpreter);
const PythonEvaluator *python_interpreter_evaluator(const PythonInterpreter *interpreter);

/* Whether this is a native frame in those parts of its file. */
bool python_interpreter_is_in(const PythonInterpreter *interpreter, const FrameKey *key,
                              const CodePart *parts, size_t count);

/* Whether it is a frame of the evaluator, which must have been found. */
bool python_interpreter_evaluates(const PythonInterpreter *interpreter, const FrameKey *key);
