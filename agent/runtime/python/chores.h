/* Marks where a Python thread collects garbage, or waits for the collector or the GIL. */
#pragma once

#include "agent/runtime/runtime.h"

/* Adds [gc] and [waiting for the GIL] to the keys, after the Python frames have been merged. */
void python_chores_mark(MixedStack *stack, RuntimeFunctions *functions);
