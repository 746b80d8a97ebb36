/*
 * Under -X perf each function is entered through a piece of generated code, which a perf map names
 * after it. Beside the function's own frame, that would show it twice.
 */
#pragma once

#include "agent/runtime/runtime.h"

/* Takes them out of the keys, after the Python frames have been merged. */
void python_trampolines_drop(MixedStack *stack);
