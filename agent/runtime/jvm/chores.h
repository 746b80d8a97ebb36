/* Marks the work of the JVM's own threads, which a stripped JVM has no other names for. */
#pragma once

#include "agent/runtime/jvm/reader.h"

/* For a stack with no Java frames. `stack` is the reader's. */
void jvm_chores_mark(const JvmReader *reader, MixedStack *stack);
