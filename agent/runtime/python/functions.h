/* The Python functions that samples have met, under keys for the trace. Its memory is bounded. */
#pragma once

#include "agent/runtime/merge.h"

typedef struct PythonFunctions PythonFunctions;

PythonFunctions *python_functions_new(ModuleTable *modules);
void python_functions_free(PythonFunctions *functions);

/*
 * For a FrameMerger, whose context is a PythonFunctions. It reads the frame's code from the
 * process, if it is new. A frame whose code was freed before it could be read has a key with no
 * name.
 */
RuntimeFrameOutcome python_functions_key(void *context, const MixedStack *stack,
                                         const struct runtime_frame *frame, FrameKey *key);

/* What the interpreter does for itself, which no Python function is to be billed for. */
typedef enum { PYTHON_CHORE_GC = 1, PYTHON_CHORE_GIL, PYTHON_CHORE_END } PythonChore;

FrameKey python_functions_chore_key(PythonFunctions *functions, const HostModule *interpreter,
                                    PythonChore chore);

/* Forgets functions if there are too many. Call it between samples. */
void python_functions_trim(PythonFunctions *functions);

/* False unless the key is one of these. */
bool python_functions_describe(const PythonFunctions *functions, const FrameKey *key,
                               FrameDescription *out);

/* False unless it is the module of some keys. That has the path of their interpreter. */
bool python_functions_describe_module(const PythonFunctions *functions, uint32_t module,
                                      TraceModule *out);
