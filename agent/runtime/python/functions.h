/* The Python functions that samples have met, under keys for the trace. Its memory is bounded. */
#pragma once

#include "agent/process/process_table.h"
#include "bpf/base/shared.h"
#include "common/trace/writer.h"

typedef struct PythonFunctions PythonFunctions;

PythonFunctions *python_functions_new(ModuleTable *modules);
void python_functions_free(PythonFunctions *functions);

typedef enum {
	PYTHON_FRAME_KEYED,  /* without a name, if its code was freed before it could be read */
	PYTHON_FRAME_HIDDEN, /* the interpreter made it up */
	PYTHON_FRAME_DENIED, /* the agent may not read the process */
} PythonFrameOutcome;

/* Reads the frame's code from the sample's process, if it is new. */
PythonFrameOutcome python_functions_key(PythonFunctions *functions, const Process *process,
                                        const struct raw_sample *sample,
                                        const struct python_frame *frame, FrameKey *key);

/* What the interpreter does for itself, which no Python function is to be billed for. */
typedef enum { PYTHON_CHORE_GC = 1, PYTHON_CHORE_GIL, PYTHON_CHORE_END } PythonChore;

FrameKey python_functions_chore_key(PythonFunctions *functions, const HostModule *interpreter,
                                    PythonChore chore);

/* Forgets functions if there are too many. Call it between samples. */
void python_functions_trim(PythonFunctions *functions);

void python_functions_describe(const PythonFunctions *functions, const FrameKey *key,
                               FrameDescription *out);

/* False unless it is the module of some keys. That has the path of their interpreter. */
bool python_functions_describe_module(const PythonFunctions *functions, uint32_t module,
                                      TraceModule *out);
