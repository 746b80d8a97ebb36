/* Threads for taking probes out, in which the kernel makes its caller wait. */
#pragma once

#include "agent/capture/sampler.h"
#include "agent/probe/probe_group.h"

typedef struct ProbeWork ProbeWork;

ProbeWork *probe_work_new(void);
/* Waits for all that was begun. */
void probe_work_free(ProbeWork *work);

/* The group may be NULL. */
void probe_work_free_group(ProbeWork *work, ProbeGroup *group);

/* See probes_clear_inherited(). It takes the offsets over. */
void probe_work_clear_forks(ProbeWork *work, int file, pid_t pid, GArray *offsets);

/* Clearing visits every process that has the file, so it is held to a small share of the time. */
int64_t probe_work_next_clearing_ns(const ProbeWork *work);
