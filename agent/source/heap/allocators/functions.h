/* Chooses which of an allocator's functions are worth a probe. */
#pragma once

#include "agent/source/heap/allocators/kind.h"
#include "agent/source/heap/allocators/linkage.h"

/* Those of C and POSIX, and the operators of C++. */
extern const FunctionName c_functions[], cxx_operators[];

/* A new array of HeapFunction, as FoundAllocator has it. The file's module must be awake. */
GArray *heap_functions_choose(const Linkage *linkage, const LinkedFile *file,
                              const Allocator *allocator, const char *prefix);
