/* Adds the callers that a switch to a thread's own stack hides, as Go's own profiler does. */
#pragma once

#include "agent/runtime/go/build.h"
#include "agent/runtime/runtime.h"

/* Go's runtime in one process. */
typedef struct {
	const Mapping *mapping;
	const GoBuild *build;
	uint64_t bias;
} GoProgram;

/* Gives how many of the sample's runtime frames were callers. */
size_t go_callers_add(MixedStack *stack, const GoProgram *program);
