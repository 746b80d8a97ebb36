/* Decides when to try a build's unknown table against one of its processes, and when to say that it fails. */
#pragma once

#include "agent/runtime/python/interpreter.h"
#include "agent/runtime/runtime.h"

/* May make the build readable. `stack` is a sample of a process that runs it. */
void python_proof_try(const RuntimeHost *host, const PythonInterpreter *interpreter, const MixedStack *stack);
