#include "agent/source/clock/cpu_clock.h"

#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/base/fd.h"

#define PARKED_PERIOD_NS (INT64_C(1) << 59) /* 18 years */

void cpu_clock_init(CpuClock *clock)
{
	*clock = (CpuClock){ 0 };
	for (int i = 0; i < CLOCKS_PER_CPU; i++)
		clock->fds[i] = -1;
}

void cpu_clock_close(CpuClock *clock)
{
	event_buffer_clear(&clock->buffer);
	for (int i = 0; i < CLOCKS_PER_CPU; i++)
		fd_clear(&clock->fds[i]);
}

static bool open_event(CpuClock *clock, int index, int cpu, const CpuClockConfig *config)
{
	struct perf_event_attr attributes = {
		.size = sizeof attributes,
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = PARKED_PERIOD_NS,
		.exclude_idle = 1,
	};

	event_buffer_request_format(&attributes);
	if (index == 0)
		event_buffer_request_news(&attributes, config->is_quiet ? config->buffer_size : 1);
	int fd = clock->fds[index] =
		(int)syscall(SYS_perf_event_open, &attributes, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);

	if (fd < 0 || ioctl(fd, PERF_EVENT_IOC_SET_BPF, config->program_fd) < 0)
		return false;
	if (index == 0)
		return event_buffer_init(&clock->buffer, fd, config->buffer_size,
		                         config->clock_offset_ns);
	return ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, clock->fds[0]) == 0;
}

bool cpu_clock_open(CpuClock *clock, int cpu, const CpuClockConfig *config)
{
	clock->time_ns = 0;
	clock->is_quiet = config->is_quiet;
	for (int i = 0; i < CLOCKS_PER_CPU; i++) {
		if (!open_event(clock, i, cpu, config)) {
			cpu_clock_close(clock);
			return false;
		}
	}
	return true;
}

void cpu_clock_restart(CpuClock *clock, Ticks ticks)
{
	for (int i = 0; i < CLOCKS_PER_CPU && cpu_clock_is_open(clock); i++)
		ioctl(clock->fds[i], PERF_EVENT_IOC_PERIOD, &ticks.periods_ns[i]);
}

void cpu_clock_park(CpuClock *clock)
{
	cpu_clock_restart(clock, (Ticks){ { PARKED_PERIOD_NS, PARKED_PERIOD_NS } });
}

void cpu_clock_stop(CpuClock *clock)
{
	for (int i = 0; i < CLOCKS_PER_CPU && cpu_clock_is_open(clock); i++)
		ioctl(clock->fds[i], PERF_EVENT_IOC_DISABLE, 0);
}

bool cpu_clock_runs(CpuClock *clock)
{
	uint64_t before_ns = clock->time_ns;

	return cpu_clock_is_open(clock) &&
	       read(clock->fds[0], &clock->time_ns, sizeof clock->time_ns) > 0 &&
	       clock->time_ns != before_ns;
}
