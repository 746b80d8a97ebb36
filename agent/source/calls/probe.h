/* Entry probes, and the counts that they leave in the kernel. There are no return probes. */
#pragma once

#include "agent/capture/sampler.h"
#include "agent/probe/probe_group.h"
#include "bpf/source/calls/shared.h"

/* Makes room for the calls whose callers find none. */
void probe_open_count(const Sampler *sampler, uint32_t number);

/* At each CountingPlace of the open file, in that process alone; or NULL and errno. */
ProbeGroup *probe_attach(const Sampler *sampler, int file, pid_t pid, const GArray *places);

typedef void (*CallCountVisitor)(void *context, const struct call_site *site, uint64_t calls);

/* A site with only the probe's number stands for the callers that found no room. */
void probe_visit_counts(const Sampler *sampler, CallCountVisitor visit, void *context);
void probe_forget_site(const Sampler *sampler, const struct call_site *site);
