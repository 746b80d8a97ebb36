#include "agent/source/events/hookup.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/error.h"
#include "common/base/fd.h"

#define TENDING_INTERVAL_NS (20 * NS_PER_MS)

/* Of a counter's interrupts on one CPU, in a second. */
enum { HIGHEST_RATE = 5000, THROTTLED_RATE = 1000 };

/* With less, an incessant counter would storm the host until the first tending. */
enum { LEAST_INCESSANT_PERIOD = 100000 };

typedef struct {
	int event_fd;
	int link_fd;
	uint64_t enabled_ns; /* at the last look */
	uint64_t hits;       /* at the last tending */
} Joint;

struct Hookup {
	HookupConfig config;
	HookupFacts facts;
	uint64_t kernel_count; /* of the joints that have been closed */
	int64_t tended_ns;
	int count;
	Joint joints[];
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Hookup, hookup_free)

typedef struct {
	uint64_t count;
	uint64_t enabled_ns;
} Reading;

/* False for a counter that has no place in the hardware. */
static bool read_joint(const Joint *joint, Reading *reading)
{
	return read(joint->event_fd, reading, sizeof *reading) == sizeof *reading;
}

static void close_joint(Hookup *hookup, Joint *joint)
{
	Reading reading;

	if (joint->link_fd >= 0 && joint->event_fd >= 0 &&
	    ioctl(joint->event_fd, PERF_EVENT_IOC_DISABLE, 0) == 0 && read_joint(joint, &reading))
		hookup->kernel_count += reading.count;
	fd_clear(&joint->link_fd);
	fd_clear(&joint->event_fd);
}

static int open_event(const Hookup *hookup, int cpu)
{
	Event event = *hookup->config.event;
	int fd = -1;

	/* The kernel then chooses each period. It may allow no rate above the clock's. */
	if (hookup->facts.is_throttled) {
		event.period = 0;
		fd = event_open(&event, cpu, THROTTLED_RATE);
	}
	return fd >= 0 ? fd : event_open(&event, cpu, hookup->config.frequency);
}

/* A system call's program runs although its event stays disabled, which is cheaper. */
static bool open_joint(Hookup *hookup, Joint *joint, int cpu)
{
	const HookupConfig *config = &hookup->config;
	LIBBPF_OPTS(bpf_link_create_opts, options, .perf_event.bpf_cookie = config->index);

	joint->enabled_ns = 0;
	joint->event_fd = open_event(hookup, cpu);
	if (joint->event_fd < 0)
		return false;
	joint->link_fd =
		bpf_link_create(config->program_fd, joint->event_fd, BPF_PERF_EVENT, &options);
	if (joint->link_fd >= 0 &&
	    (cpu < 0 || ioctl(joint->event_fd, PERF_EVENT_IOC_ENABLE, 0) == 0))
		return true;
	close_joint(hookup, joint);
	return false;
}

/* An event is dead once its CPU has been offline, or it has lost its counter. */
static bool is_alive(Joint *joint)
{
	Reading reading;

	if (joint->event_fd < 0 || !read_joint(joint, &reading) ||
	    reading.enabled_ns == joint->enabled_ns)
		return false;
	joint->enabled_ns = reading.enabled_ns;
	return true;
}

/* Gives the errno of a failure, or 0. */
static int refresh_cpu(Hookup *hookup, int cpu)
{
	Joint *joint = &hookup->joints[cpu];
	bool is_wanted = !hookup->config.marks[cpu].is_parked;
	Reading reading;

	if (is_wanted && is_alive(joint))
		return 0;
	close_joint(hookup, joint);
	if (!is_wanted)
		return ENODEV;
	int cause = !open_joint(hookup, joint, cpu) ? errno
	            : read_joint(joint, &reading)   ? 0
	                                            : EBUSY;

	hookup->facts.lacks_cpus |= cause && cause != ENODEV;
	return cause;
}

static bool open_cpus(Hookup *hookup, GError **error)
{
	const Event *event = hookup->config.event;
	bool has_any = false;
	int cause = ENODEV;

	for (int cpu = 0; cpu < hookup->count; cpu++) {
		int own = refresh_cpu(hookup, cpu);

		has_any |= !own;
		cause = own && own != ENODEV ? own : cause;
	}
	if (has_any)
		return true;
	if (cause == EBUSY)
		return fail(error, ERROR_LIMIT,
		            "--event %s: the processor has no counter left; give fewer events",
		            event->name);
	errno = cause;
	return event_fail_to_open(event, error);
}

static bool open_tracepoint(Hookup *hookup, GError **error)
{
	const Event *event = hookup->config.event;
	Joint *joint = hookup->joints;

	if (event->kind == SYSTEM_CALL_EVENT)
		return open_joint(hookup, joint, -1) || event_fail_to_open(event, error);
	joint->link_fd =
		bpf_raw_tracepoint_open(strchr(event->name, ':') + 1, hookup->config.program_fd);
	if (joint->link_fd < 0 && errno == ENOENT)
		return fail(error, ERROR_UNSUPPORTED,
		            "--event %s: it is a probe that was added, not one of the kernel's "
		            "tracepoints",
		            event->name);
	return joint->link_fd >= 0 || event_fail_to_open(event, error);
}

Hookup *hookup_new(const HookupConfig *config, GError **error)
{
	bool is_on_each_cpu = event_is_on_each_cpu(config->event);
	int count = is_on_each_cpu ? config->cpu_count : 1;
	g_autoptr(Hookup) hookup = g_malloc0(sizeof *hookup + count * sizeof *hookup->joints);

	hookup->config = *config;
	hookup->count = count;
	hookup->facts.is_throttled = config->event->is_incessant && config->event->period &&
	                             config->event->period < LEAST_INCESSANT_PERIOD;
	hookup->tended_ns = monotonic_ns();
	for (int i = 0; i < count; i++)
		hookup->joints[i].event_fd = hookup->joints[i].link_fd = -1;
	return (is_on_each_cpu ? open_cpus(hookup, error) : open_tracepoint(hookup, error))
	               ? g_steal_pointer(&hookup)
	               : NULL;
}

void hookup_stop(Hookup *hookup)
{
	for (int i = 0; i < hookup->count; i++)
		close_joint(hookup, &hookup->joints[i]);
}

void hookup_free(Hookup *hookup)
{
	if (hookup)
		hookup_stop(hookup);
	g_free(hookup);
}

void hookup_refresh(Hookup *hookup)
{
	for (int cpu = 0; event_is_on_each_cpu(hookup->config.event) && cpu < hookup->count; cpu++)
		refresh_cpu(hookup, cpu);
}

int64_t hookup_due_ns(const Hookup *hookup)
{
	const Event *event = hookup->config.event;

	return event->kind == COUNTER_EVENT && event->period && !hookup->facts.is_throttled
	               ? hookup->tended_ns + TENDING_INTERVAL_NS
	               : INT64_MAX;
}

void hookup_tend(Hookup *hookup, int64_t now_ns)
{
	const HookupConfig *config = &hookup->config;

	if (now_ns < hookup_due_ns(hookup))
		return;
	uint64_t most_hits = (now_ns - hookup->tended_ns) / (NS_PER_SECOND / HIGHEST_RATE);

	hookup->tended_ns = now_ns;
	for (int cpu = 0; cpu < hookup->count; cpu++) {
		uint64_t hits = config->tallies[cpu * MAX_EVENTS + config->index].host_hits;

		hookup->facts.is_throttled |= hits - hookup->joints[cpu].hits > most_hits;
		hookup->joints[cpu].hits = hits;
	}
	if (hookup->facts.is_throttled) {
		hookup_stop(hookup);
		hookup_refresh(hookup);
	}
}

static uint64_t count_skipped(const Hookup *hookup)
{
	const HookupConfig *config = &hookup->config;
	struct bpf_prog_info info = { 0 };
	uint64_t hits = 0;

	if (config->event->kind == TRACEPOINT_EVENT) {
		bpf_obj_get_info_by_fd(config->program_fd, &info, &(uint32_t){ sizeof info });
		return info.recursion_misses;
	}
	for (int cpu = 0; cpu < config->cpu_count; cpu++)
		hits += config->tallies[cpu * MAX_EVENTS + config->index].host_hits;
	return config->event->kind == SOFTWARE_EVENT ? MAX(hookup->kernel_count, hits) - hits : 0;
}

HookupFacts hookup_facts(const Hookup *hookup)
{
	HookupFacts facts = hookup->facts;

	facts.skipped = count_skipped(hookup);
	return facts;
}
