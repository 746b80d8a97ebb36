/* The runtimes that have a step in the kernel. */
#pragma once

#include <stdbool.h>

enum kernel_runtime {
	NO_KERNEL_RUNTIME,
	KERNEL_RUNTIME_PYTHON,
	KERNEL_RUNTIME_BEAM,
	KERNEL_RUNTIME_JVM,
	KERNEL_RUNTIME_V8,
	KERNEL_RUNTIME_GO,
};

/* If it does, a native walk in its processes ends at the first frame of generated code. */
static inline bool runtime_walks_own_code(unsigned runtime)
{
	switch (runtime) {
	case KERNEL_RUNTIME_BEAM:
	case KERNEL_RUNTIME_JVM:
		return true;
	default:
		return false;
	}
}
