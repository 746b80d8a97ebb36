/* The threads and stacks of sampled objects, each kept once for as long as it has an object. */
#pragma once

#include "agent/source/kept_sample.h"

typedef struct {
	uint64_t key;    /* first, for the table */
	uint64_t origin; /* the same in every thread */
	unsigned users;
	KeptSample sample;
} HeapStack;

typedef struct {
	ModuleTable *modules;
	GHashTable *by_key;
	size_t frame_count; /* of them all */
} HeapStacks;

HeapStacks heap_stacks_new(ModuleTable *modules);
void heap_stacks_clear(HeapStacks *stacks);

HeapStack *heap_stacks_acquire(HeapStacks *stacks, const SampleToWrite *sample);
void heap_stacks_release(HeapStacks *stacks, HeapStack *stack);
