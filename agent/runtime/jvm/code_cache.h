/* Finds a JVM's generated code, for the kernel's step. */
#pragma once

#include "agent/runtime/jvm/layout.h"

/* Whether the JVM has got so far that it has made the code that it keeps for good. */
bool jvm_code_cache_is_ready(const JvmLayout *layout, ProcessMemory *memory);

/* Completes the kernel's part of the layout. False if that does not check out. */
bool jvm_code_cache_find(JvmLayout *layout, ProcessMemory *memory);
