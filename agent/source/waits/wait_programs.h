/*
 * The programs that walk waiting threads have the runtimes' steps compiled in, and so are loaded
 * again for each new runtime. The verifier takes long, so that happens on a thread of its own.
 */
#pragma once

#include "agent/account/tally.h"
#include "agent/capture/sampler.h"

typedef struct WaitPrograms WaitPrograms;

WaitPrograms *wait_programs_new(Sampler *sampler, Tally *tally);
void wait_programs_free(WaitPrograms *programs);

/* Whether they have every runtime that the sampler has. If they do not, they are being loaded. */
bool wait_programs_follow_runtimes(WaitPrograms *programs, bool may_wait);

/* The iterator that visits all threads. */
const struct bpf_link *wait_programs_visitor(const WaitPrograms *programs);
