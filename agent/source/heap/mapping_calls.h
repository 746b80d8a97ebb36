/* The functions by which a process maps memory for itself, past its allocator. */
#pragma once

#include "agent/source/heap/windows/probe_plan.h"
#include "common/trace/writer_input.h"

/* Remembers each module's, which many processes share. */
GHashTable *mapping_calls_new(void);

/* Those of its C library, and of any of its FoundAllocators that has its own. */
void mapping_calls_plan(GHashTable *known, const Process *process, const GArray *allocators,
                        GHashTable *places, ProbePlan *plan);

/* Whether this stack, which has called such a function, is an allocator's own. */
bool mapping_is_for_allocator(const SampleToWrite *sample, const GArray *allocators);
