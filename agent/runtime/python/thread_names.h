/* Gives samples the names that their threads have in Python. */
#pragma once

#include "agent/runtime/runtime.h"

/* Sets the stack's thread name, if it has one. `ident` is the thread's ID as Python knows it. */
void python_thread_name(MixedStack *stack, RuntimeFunctions *functions, uint64_t ident);
