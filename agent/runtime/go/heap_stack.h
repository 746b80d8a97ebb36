/* Turns the stack of a bucket into frames, as Go's own profile shows it. */
#pragma once

#include "agent/runtime/go/buckets.h"
#include "agent/runtime/go/program.h"

typedef struct GoHeapStacks GoHeapStacks;

/* For one process. */
GoHeapStacks *go_heap_stacks_new(ModuleTable *modules);
void go_heap_stacks_free(GoHeapStacks *stacks);

/* Sets the sample's frames, which last until the next call, and their end. */
void go_heap_stacks_convert(GoHeapStacks *stacks, const Process *process, const GoBucket *bucket,
                            SampleToWrite *sample);
