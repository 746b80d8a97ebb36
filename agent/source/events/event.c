#include "agent/source/events/event.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/base/error.h"

static struct perf_event_attr describe(const Event *event, const EventCode *code,
                                       unsigned frequency)
{
	struct perf_event_attr attributes = {
		.size = sizeof attributes,
		.type = code->type,
		.config = code->config[0],
		.config1 = code->config[1],
		.config2 = code->config[2],
		.sample_period = 1,
		.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED,
		.disabled = 1,
		.exclude_user = event->skips_user,
		.exclude_kernel = event->skips_kernel,
		.exclude_hv = event->skips_user || event->skips_kernel,
		.exclude_idle = event_is_clock(event),
	};

	if (event->kind != COUNTER_EVENT)
		return attributes;
	/* A counter that took turns with others would miss an unknown part of its events. */
	attributes.pinned = 1;
	attributes.freq = !event->period;
	attributes.sample_period = event->period ?: frequency;
	return attributes;
}

int event_open(const Event *event, int cpu, unsigned frequency)
{
	int fd = -1;

	/* The kernel refuses the code of another kind of core. */
	for (size_t i = 0; fd < 0 && i < event->code_count; i++) {
		struct perf_event_attr attributes = describe(event, &event->codes[i], frequency);

		fd = (int)syscall(SYS_perf_event_open, &attributes, cpu < 0 ? 0 : -1, cpu, -1,
		                  PERF_FLAG_FD_CLOEXEC);
	}
	return fd;
}

bool event_fail_to_open(const Event *event, GError **error)
{
	bool is_absent = errno == ENOENT || errno == ENODEV || errno == ENXIO;

	if (event->kind == COUNTER_EVENT && is_absent)
		return fail(error, ERROR_UNSUPPORTED,
		            "--event %s: this machine has no such hardware counter; virtual "
		            "machines often have none",
		            event->name);
	if (event->kind == COUNTER_EVENT && (errno == EOPNOTSUPP || errno == EINVAL))
		return fail(error, ERROR_UNSUPPORTED,
		            "--event %s: this machine has no counter that can take samples of it",
		            event->name);
	return fail_errno(error, "--event %s: the kernel refused it", event->name);
}
