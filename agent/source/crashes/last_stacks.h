/* The latest stacks at which targets got signals, until their exits tell which were crashes. */
#pragma once

#include "agent/source/kept_sample.h"
#include "bpf/source/crashes/shared.h"

typedef struct {
	KeptSample kept;
	uint64_t image;
	int64_t time_ns;
} LastStack;

typedef struct LastStacks LastStacks;

LastStacks *last_stacks_new(ModuleTable *modules);
void last_stacks_free(LastStacks *stacks);

/* Of a RAW_FAULT or a RAW_DEATH. */
void last_stacks_add(LastStacks *stacks, const struct raw_sample *header,
                     const SampleToWrite *sample);

/* The one that shows the cause of that crash best, or NULL. */
const LastStack *last_stacks_choose(const LastStacks *stacks, const struct raw_sample *header,
                                    const struct crash_report *report);

/* Lets go of old ones, and so of their modules. */
void last_stacks_sweep(LastStacks *stacks, int64_t now_ns);
