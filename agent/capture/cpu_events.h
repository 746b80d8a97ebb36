/*
 * One clock event on each CPU. It runs the sampler's program, and its ring tells what processes do.
 * Events for each task would miss short programs, and add to every context switch.
 */
#pragma once

#include "agent/process/event.h"

typedef struct CpuEvents CpuEvents;

/* Sampling begins at once. */
CpuEvents *cpu_events_new(int program_fd, int64_t period_ns, GError **error);
void cpu_events_free(CpuEvents *events);

void cpu_events_stop(CpuEvents *events);

/* Readable when there is news of any process on the host. */
int cpu_events_fd(const CpuEvents *events);

/* An EventReader. */
void cpu_events_read(void *context, GArray *news);

/* Takes up CPUs that have come online. */
void cpu_events_refresh(CpuEvents *events, int64_t now_ns);
