/* Tells from a sample's kernel frames whether it is an interrupt's, and not its task's. */
#pragma once

#include "agent/capture/sampler.h"

typedef struct {
	const char *name;  /* such as "a timer". NULL if it is the task's own doing */
	size_t depth;      /* how many of the kernel's frames are the interrupt's */
	bool is_of_tracer; /* a BPF program has caused it, as ours do when they take a stack */
} Interrupt;

typedef struct Interrupts Interrupts;

Interrupts *interrupts_new(Sampler *sampler);
void interrupts_free(Interrupts *interrupts);

Interrupt interrupts_find(Interrupts *interrupts, const RawSample *raw);
