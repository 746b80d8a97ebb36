/*
 * Programs that cannot reach a stage have the runtimes' steps compiled in, and so are loaded again
 * for each new runtime. The verifier takes long, so that happens on a thread of its own.
 */
#pragma once

#include "agent/account/tally.h"
#include "agent/capture/sampler.h"

typedef struct {
	Sampler *sampler;
	Tally *tally;
	const char *subject; /* what their stacks are of, such as "waits" */
	/* Asks for them in a copy. It runs on another thread. */
	void (*choose)(void *context, struct sampler_bpf *copy);
	/* Changes over to a copy that has been loaded. After that, `old` may be destroyed. */
	void (*change_over)(void *context, struct sampler_bpf *old, struct sampler_bpf *copy);
	void *context;
} SteppedProgramsConfig;

typedef struct SteppedPrograms SteppedPrograms;

SteppedPrograms *stepped_programs_new(const SteppedProgramsConfig *config);
void stepped_programs_free(SteppedPrograms *programs);

/* Whether they have every runtime that the sampler has. If they do not, they are being loaded. */
bool stepped_programs_follow_runtimes(SteppedPrograms *programs, bool may_wait);

/* The sampler's own at first, and then the latest copy. */
struct sampler_bpf *stepped_programs_current(const SteppedPrograms *programs);
