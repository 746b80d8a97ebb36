/* Decides when to try an unknown table against a process, and when to say that it fails. */
#pragma once

#include "agent/runtime/python/interpreter.h"
#include "agent/runtime/runtime.h"

/* May make the build readable. `stack` is a sample of a process that runs it. */
void python_proof_try(const RuntimeHost *host, const PythonInterpreter *interpreter,
                      const MixedStack *stack);
