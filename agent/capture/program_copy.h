/* Loads some of the sampler's programs once more, with other constants and the same state. */
#pragma once

#include "agent/capture/sampler.h"

/*
 * `choose` asks for the programs and changes constants. The result is attached, and is released
 * with sampler_bpf__destroy(). NULL and errno if it fails.
 */
struct sampler_bpf *program_copy_load(const Sampler *sampler,
                                      void (*choose)(struct sampler_bpf *copy,
                                                     const Sampler *sampler));
