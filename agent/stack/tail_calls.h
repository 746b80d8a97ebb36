/*
 * A function that ends by jumping to another leaves no frame, and releasing a lock is mostly a
 * function's last act. Its caller's call instruction still says who it was.
 */
#pragma once

#include "agent/runtime/runtime.h"

/* Adds each function that was called directly, and has given its place to the next frame's. */
void tail_calls_restore(const ModuleTable *modules, MixedStack *stack);
