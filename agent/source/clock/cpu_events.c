#include "agent/source/clock/cpu_events.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/sysinfo.h>

#include "agent/source/clock/cpu_clock.h"
#include "agent/source/clock/cpu_list.h"
#include "bpf/skeleton.h"
#include "common/base/clock.h"
#include "common/base/error.h"

#define MAX_RATE_SETTING "/proc/sys/kernel/perf_event_max_sample_rate"
/* Reading a clock finds a CPU that was offline for only a moment. */
#define CHECK_INTERVAL_NS (10 * NS_PER_SECOND)

enum { MIN_BUFFER_SIZE = 64 << 10, MAX_BUFFER_SIZE = 512 << 10, BUFFERS_BUDGET = 8 << 20 };

struct CpuEvents {
	Sampler *sampler;
	int64_t period_ns;
	size_t buffer_size;
	int epoll_fd;
	GRand *random;
	int64_t next_draw_ns;
	bool has_new_cpu;
	int online_count;
	int64_t next_check_ns;

	bool has_isolated;
	bool *is_isolated;
	volatile struct cpu_mark *marks;
	int cpu_count;
	CpuClock clocks[];
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(CpuEvents, cpu_events_free)

static void draw_ticks(CpuEvents *events, int cpu, int64_t now_ns)
{
	int64_t duration_ns = MAX(events->next_draw_ns - now_ns, 2 * events->period_ns);

	cpu_clock_restart(&events->clocks[cpu],
	                  ticks_draw(events->random, events->period_ns, duration_ns));
}

/* It begins parked, and cpu_events_tend() starts it. */
static bool open_cpu(CpuEvents *events, int cpu)
{
	CpuClockConfig config = {
		.program_fd = bpf_program__fd(sampler_programs(events->sampler)->progs.take_sample),
		.buffer_size = events->buffer_size,
		.clock_offset_ns = sampler_clock_offset_ns(events->sampler),
		.is_quiet = events->is_isolated[cpu],
	};
	struct epoll_event readable = { .events = EPOLLIN };

	events->marks[cpu].is_parked = true;
	return cpu_clock_open(&events->clocks[cpu], cpu, &config) &&
	       epoll_ctl(events->epoll_fd, EPOLL_CTL_ADD, events->clocks[cpu].fds[0], &readable) ==
	               0;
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
	for (int cpu = 0; cpu < events->cpu_count; cpu++) {
		if (open_cpu(events, cpu) || errno == ENODEV)
			continue;
		if (errno == EACCES)
			return fail(
				error, ERROR_FAILED,
				"not permitted to open perf events; run with sudo, grant "
				"CAP_SYS_ADMIN, or set kernel.perf_event_paranoid to 2 or less");
		return fail_errno(error, "cannot open the clock event of CPU %d", cpu);
	}
	return true;
}

static void find_isolated(CpuEvents *events)
{
	events->has_isolated = cpu_list_find_isolated(events->is_isolated, events->cpu_count);
	if (events->has_isolated)
		cpu_list_avoid(events->is_isolated, events->cpu_count);
}

void cpu_events_choose_programs(struct sampler_bpf *bpf)
{
	bpf_map__set_max_entries(bpf->maps.cpu_marks, cpu_list_count());
	bpf_program__set_autoload(bpf->progs.mark_cpu_of_thread, true);
	bpf_program__set_autoload(bpf->progs.mark_cpu_at_switch, true);
	bpf_program__set_autoload(bpf->progs.mark_cpu_at_exec, true);
	bpf_program__set_autoattach(bpf->progs.mark_cpu_at_switch, false);
	bpf_program__set_autoattach(bpf->progs.mark_cpu_at_exec, false);
}

/*
 * Keeps the marks up to date from now on, and wakes the agent when a target comes to a parked CPU.
 * Each call also finds the targets that are running already.
 */
static bool mark_cpus(const CpuEvents *events)
{
	struct sampler_bpf *bpf = sampler_programs(events->sampler);

	if (!bpf->links.mark_cpu_at_switch)
		bpf->links.mark_cpu_at_switch = bpf_program__attach(bpf->progs.mark_cpu_at_switch);
	if (!bpf->links.mark_cpu_at_exec)
		bpf->links.mark_cpu_at_exec = bpf_program__attach(bpf->progs.mark_cpu_at_exec);
	sampler_iterate(bpf->links.mark_cpu_of_thread);
	return bpf->links.mark_cpu_at_switch && bpf->links.mark_cpu_at_exec;
}

CpuEvents *cpu_events_new(Sampler *sampler, int64_t period_ns, int epoll_fd, GError **error)
{
	int count = cpu_list_count();
	g_autoptr(CpuEvents) events = g_malloc0(sizeof *events + count * sizeof *events->clocks);

	events->sampler = sampler;
	events->period_ns = period_ns;
	events->buffer_size =
		1UL << g_bit_storage(
			CLAMP(BUFFERS_BUDGET / get_nprocs(), MIN_BUFFER_SIZE, MAX_BUFFER_SIZE) - 1);
	events->epoll_fd = epoll_fd;
	events->random = g_rand_new();
	events->is_isolated = g_new0(bool, count);
	events->marks = sampler_share_array(sampler, sampler_programs(sampler)->maps.cpu_marks);
	events->cpu_count = count;
	for (int cpu = 0; cpu < count; cpu++)
		cpu_clock_init(&events->clocks[cpu]);
	find_isolated(events);
	if (!events->marks || (events->has_isolated && !mark_cpus(events))) {
		error_set_from_errno(error, "cannot watch for targets on the isolated CPUs");
		return NULL;
	}
	if (!check_rate(period_ns, error) || !open_cpus(events, error))
		return NULL;
	return g_steal_pointer(&events);
}

void cpu_events_free(CpuEvents *events)
{
	if (!events)
		return;
	for (int cpu = 0; cpu < events->cpu_count; cpu++)
		cpu_clock_close(&events->clocks[cpu]);
	g_rand_free(events->random);
	g_free(events->is_isolated);
	g_free(events);
}

void cpu_events_stop(CpuEvents *events)
{
	for (int cpu = 0; cpu < events->cpu_count; cpu++)
		cpu_clock_stop(&events->clocks[cpu]);
}

void cpu_events_read(CpuEvents *events, GArray *news, bool skips_floods)
{
	/* Processes ran unseen on a CPU until it was taken up. */
	if (events->has_new_cpu) {
		ProcessEvent gap = { .kind = EVENT_GAP, .time_ns = monotonic_ns() };

		g_array_append_val(news, gap);
		events->has_new_cpu = false;
	}
	for (int cpu = 0; cpu < events->cpu_count; cpu++)
		if (cpu_clock_is_open(&events->clocks[cpu]))
			event_buffer_read(&events->clocks[cpu].buffer, news, skips_floods);
}

void cpu_events_tend(CpuEvents *events, int64_t now_ns)
{
	bool is_due = now_ns >= events->next_draw_ns;

	if (is_due)
		events->next_draw_ns =
			now_ns + ticks_draw_duration_ns(events->random, events->period_ns);
	for (int cpu = 0; cpu < events->cpu_count; cpu++) {
		volatile struct cpu_mark *mark = &events->marks[cpu];

		if (mark->is_parked ? !events->is_isolated[cpu] || mark->had_target : is_due) {
			mark->is_parked = false;
			draw_ticks(events, cpu, now_ns);
		}
	}
}

int64_t cpu_events_due_ns(const CpuEvents *events)
{
	return events->next_draw_ns;
}

static void park_idle_isolated(CpuEvents *events)
{
	bool is_watched = mark_cpus(events);

	for (int cpu = 0; is_watched && cpu < events->cpu_count; cpu++) {
		volatile struct cpu_mark *mark = &events->marks[cpu];

		if (!events->is_isolated[cpu] || mark->is_parked)
			continue;
		if (mark->had_target) {
			mark->had_target = false;
		} else {
			mark->is_parked = true;
			cpu_clock_park(&events->clocks[cpu]);
		}
	}
}

static void take_up_cpus(CpuEvents *events)
{
	for (int cpu = 0; cpu < events->cpu_count; cpu++) {
		CpuClock *clock = &events->clocks[cpu];
		bool is_left_alone = events->is_isolated[cpu] && events->marks[cpu].is_parked &&
		                     cpu_clock_is_open(clock);

		if (clock->is_quiet != events->is_isolated[cpu] ||
		    (!is_left_alone && !cpu_clock_runs(clock))) {
			cpu_clock_close(clock);
			events->has_new_cpu |= open_cpu(events, cpu);
		}
	}
}

void cpu_events_refresh(CpuEvents *events, int64_t now_ns)
{
	int online_count = get_nprocs();

	if (online_count != events->online_count || now_ns >= events->next_check_ns) {
		events->online_count = online_count;
		events->next_check_ns = now_ns + CHECK_INTERVAL_NS;
		find_isolated(events);
		take_up_cpus(events);
	}
	if (events->has_isolated)
		park_idle_isolated(events);
	cpu_events_tend(events, now_ns);
}
