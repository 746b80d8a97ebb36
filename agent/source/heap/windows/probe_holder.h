/* The probes of one watch: those that are in, and those on their way out. */
#pragma once

#include "agent/source/heap/windows/probe_plan.h"
#include "bpf/source/heap/shared.h"

struct sampler_bpf;

/* What all holders share. */
typedef struct {
	const struct sampler_bpf *bpf;
	GMutex *lock;     /* it is held, except while probes are being set */
	GQueue *closings; /* for closing_finish() */
} ProbeCommons;

typedef struct {
	pid_t pid;
	uint32_t index; /* of its watch */
	ProbePlan *plan;
	bool is_stale; /* they should be set anew */
	pid_t thread;  /* by which they were set */
	GPtrArray *groups;
	int closing;        /* atomic: groups that are on their way out */
	int64_t closing_ns; /* atomic: the CPU time that those have taken */
} ProbeHolder;

bool probe_holder_is_in_bulk(const ProbeHolder *holder);

/* Gives 0 or an errno. Those that were in go either way, but only when the new ones count. */
int probe_holder_set(ProbeHolder *holder, const ProbeCommons *commons, struct heap_watch *shared);
void probe_holder_release(ProbeHolder *holder, const ProbeCommons *commons);

/* The probes go at once, but the kernel then holds the thread for up to a tenth of a second. */
typedef struct Closing Closing;
void closing_finish(Closing *closing);
