/* The clock events of one CPU. They run the sampler's program, and share a buffer of news. */
#pragma once

#include "agent/source/clock/event_buffer.h"
#include "agent/source/clock/ticks.h"

typedef struct {
	int fds[CLOCKS_PER_CPU]; /* -1 while the CPU is offline */
	uint64_t time_ns;        /* it stands still for good once the CPU has been offline */
	EventBuffer buffer;
	bool is_quiet;
} CpuClock;

typedef struct {
	int program_fd;
	size_t buffer_size;
	int64_t clock_offset_ns;
	bool is_quiet; /* news does not wake the reader, since that interrupts the CPU it is from */
} CpuClockConfig;

void cpu_clock_init(CpuClock *clock);
void cpu_clock_close(CpuClock *clock);

/* It begins parked: there is news, but no tick. Sets errno, to ENODEV if the CPU is offline. */
bool cpu_clock_open(CpuClock *clock, int cpu, const CpuClockConfig *config);

static inline bool cpu_clock_is_open(const CpuClock *clock)
{
	return clock->fds[0] >= 0;
}

/* Each of these interrupts the CPU. */
void cpu_clock_restart(CpuClock *clock, Ticks ticks);
void cpu_clock_park(CpuClock *clock);
void cpu_clock_stop(CpuClock *clock);
bool cpu_clock_runs(CpuClock *clock);
