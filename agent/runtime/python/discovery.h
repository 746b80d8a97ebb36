/* Reads the table of a CPython that we have not been told of, with a running process as witness. */
#pragma once

#include "agent/process/memory.h"
#include "agent/runtime/python/layouts.h"

/*
 * `runtime` and `code_type` are where the process has _PyRuntime and PyCode_Type. It fails unless a
 * thread of the main interpreter has Python frames. `interpreters` counts from _PyRuntime.
 */
bool python_layout_discover(const PythonTable *table, ProcessMemory *memory, uint64_t runtime,
                            uint64_t code_type, struct python_layout *layout);
