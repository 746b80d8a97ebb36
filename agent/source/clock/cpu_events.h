/*
 * Keeps the clocks of all CPUs going, and reads from their buffers what processes do. Events for
 * each task would miss short programs, and add to every context switch.
 *
 * An isolated CPU is left alone, from the start to the end, unless a target runs on it.
 */
#pragma once

#include "agent/capture/sampler.h"
#include "agent/process/event.h"

typedef struct CpuEvents CpuEvents;

/* Asks for the programs that watch the isolated CPUs. */
void cpu_events_choose_programs(struct sampler_bpf *bpf);

/*
 * News comes at once, and ticks from the first cpu_events_tend(). `period_ns` is the mean time
 * between a CPU's samples. `epoll_fd` becomes readable when there is news of any process on the
 * host.
 */
CpuEvents *cpu_events_new(Sampler *sampler, int64_t period_ns, int epoll_fd, GError **error);
void cpu_events_free(CpuEvents *events);

void cpu_events_stop(CpuEvents *events);

/* Appends ProcessEvents. With `skips_floods`, a buffer that fills fast gives only an EVENT_GAP. */
void cpu_events_read(CpuEvents *events, GArray *news, bool skips_floods);

/* Varies the ticks when that is due, and starts the clock of an isolated CPU that has a target. */
void cpu_events_tend(CpuEvents *events, int64_t now_ns);
int64_t cpu_events_due_ns(const CpuEvents *events);

/* Takes up CPUs that have come online, and parks the isolated ones that targets have left. */
void cpu_events_refresh(CpuEvents *events, int64_t now_ns);
