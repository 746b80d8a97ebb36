#include "agent/capture/cpu_events.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "agent/capture/event_ring.h"
#include "common/base/clock.h"
#include "common/base/error.h"
#include "common/base/fd.h"

#define MAX_RATE_SETTING "/proc/sys/kernel/perf_event_max_sample_rate"
/* Reading a clock interrupts its CPU. It finds one that was offline for only a moment. */
#define CHECK_INTERVAL_NS (10 * NS_PER_SECOND)

enum { MIN_RING_SIZE = 64 << 10, MAX_RING_SIZE = 512 << 10, RINGS_BUDGET = 8 << 20 };

typedef struct {
	int fd;            /* -1 while the CPU is offline */
	uint64_t clock_ns; /* it stands still for good once the CPU has been offline */
	EventRing ring;
} Cpu;

struct CpuEvents {
	int program_fd;
	int64_t period_ns;
	size_t ring_size;
	int epoll_fd;
	bool has_new_cpu;
	int online_count;
	int64_t next_check_ns;
	int cpu_count;
	Cpu cpus[];
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(CpuEvents, cpu_events_free)

static bool open_cpu(CpuEvents *events, int number)
{
	struct perf_event_attr attributes = {
		.size = sizeof attributes,
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = events->period_ns,
		.disabled = 1,
		.exclude_idle = 1,
	};
	struct epoll_event readable = { .events = EPOLLIN };
	Cpu *cpu = &events->cpus[number];

	event_ring_request(&attributes);
	auto_fd int fd = (int)syscall(SYS_perf_event_open, &attributes, -1, number, -1,
	                              PERF_FLAG_FD_CLOEXEC);
	if (fd < 0 || ioctl(fd, PERF_EVENT_IOC_SET_BPF, events->program_fd) < 0 ||
	    epoll_ctl(events->epoll_fd, EPOLL_CTL_ADD, fd, &readable) < 0 ||
	    !event_ring_init(&cpu->ring, fd, events->ring_size))
		return false;
	cpu->fd = fd_steal(&fd);
	cpu->clock_ns = 0;
	return ioctl(cpu->fd, PERF_EVENT_IOC_ENABLE, 0) == 0;
}

static void close_cpu(Cpu *cpu)
{
	event_ring_clear(&cpu->ring);
	fd_clear(&cpu->fd);
}

static bool check_rate(int64_t period_ns, GError **error)
{
	g_autofree char *setting = NULL;

	if (!g_file_get_contents(MAX_RATE_SETTING, &setting, NULL, NULL) ||
	    NS_PER_SECOND / period_ns <= g_ascii_strtoll(setting, NULL, 10))
		return true;
	return fail(error, ERROR_LIMIT,
	            "this kernel allows %s samples a second; lower -F, or raise " MAX_RATE_SETTING,
	            g_strstrip(setting));
}

static bool open_cpus(CpuEvents *events, GError **error)
{
	for (int number = 0; number < events->cpu_count; number++) {
		if (open_cpu(events, number) || errno == ENODEV)
			continue;
		if (errno == EACCES)
			return fail(
				error, ERROR_FAILED,
				"not permitted to open perf events; run with sudo, grant "
				"CAP_SYS_ADMIN, or set kernel.perf_event_paranoid to 2 or less");
		return fail_errno(error, "cannot open the clock event of CPU %d", number);
	}
	return true;
}

CpuEvents *cpu_events_new(int program_fd, int64_t period_ns, GError **error)
{
	int count = MAX(libbpf_num_possible_cpus(), get_nprocs());
	g_autoptr(CpuEvents) events = g_malloc0(sizeof *events + count * sizeof *events->cpus);

	events->program_fd = program_fd;
	events->period_ns = period_ns;
	events->ring_size =
		1UL << g_bit_storage(
			CLAMP(RINGS_BUDGET / get_nprocs(), MIN_RING_SIZE, MAX_RING_SIZE) - 1);
	events->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	events->cpu_count = count;
	for (int number = 0; number < count; number++)
		events->cpus[number].fd = -1;
	return check_rate(period_ns, error) && open_cpus(events, error) ? g_steal_pointer(&events)
	                                                                : NULL;
}

void cpu_events_free(CpuEvents *events)
{
	if (!events)
		return;
	for (int number = 0; number < events->cpu_count; number++)
		close_cpu(&events->cpus[number]);
	fd_clear(&events->epoll_fd);
	g_free(events);
}

void cpu_events_stop(CpuEvents *events)
{
	for (int number = 0; number < events->cpu_count; number++)
		if (events->cpus[number].fd >= 0)
			ioctl(events->cpus[number].fd, PERF_EVENT_IOC_DISABLE, 0);
}

int cpu_events_fd(const CpuEvents *events)
{
	return events->epoll_fd;
}

void cpu_events_read(void *context, GArray *news)
{
	CpuEvents *events = context;

	/* Processes ran unseen on a CPU until it was taken up. */
	if (events->has_new_cpu) {
		ProcessEvent gap = { .kind = EVENT_GAP, .time_ns = monotonic_ns() };

		g_array_append_val(news, gap);
		events->has_new_cpu = false;
	}
	for (int number = 0; number < events->cpu_count; number++)
		if (events->cpus[number].fd >= 0)
			event_ring_read(&events->cpus[number].ring, news);
}

static bool clock_runs(Cpu *cpu)
{
	uint64_t before_ns = cpu->clock_ns;

	return cpu->fd >= 0 && read(cpu->fd, &cpu->clock_ns, sizeof cpu->clock_ns) > 0 &&
	       cpu->clock_ns != before_ns;
}

void cpu_events_refresh(CpuEvents *events, int64_t now_ns)
{
	int online_count = get_nprocs();

	if (online_count == events->online_count && now_ns < events->next_check_ns)
		return;
	events->online_count = online_count;
	events->next_check_ns = now_ns + CHECK_INTERVAL_NS;
	for (int number = 0; number < events->cpu_count; number++) {
		if (!clock_runs(&events->cpus[number])) {
			close_cpu(&events->cpus[number]);
			events->has_new_cpu |= open_cpu(events, number);
		}
	}
}
