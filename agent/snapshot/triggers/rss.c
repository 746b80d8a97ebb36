/* rss=SIZE: a process has that much resident memory. */
#include "agent/process/procfs.h"
#include "agent/snapshot/triggers/process_watch.h"

/* Every process has more than a smaller size, which must have lost its unit. */
enum { MIN_SIZE = 1 << 20, KIB = 1024 };

typedef struct {
	int64_t cpu_ns;
	int64_t size_kib;
	int64_t peak_kib;
} LastLook;

static bool parse(const char *text, double *limit)
{
	uint64_t size = 0;

	parse_size("", text, &size, NULL);
	*limit = (double)size;
	return size >= MIN_SIZE;
}

static double measure(const Reading *reading)
{
	LastLook *last = reading->memory;

	/* It grows only by running. */
	if (reading->cpu_ns == last->cpu_ns)
		return (double)last->size_kib * KIB;
	pid_t thread = procfs_live_thread(reading->pid);
	int64_t peak_kib = procfs_status_field(thread, "VmHWM");
	/* A new peak counts even if it came and went between two looks. */
	bool has_peaked = last->peak_kib > 0 && peak_kib > last->peak_kib;

	*last = (LastLook){ reading->cpu_ns, procfs_status_field(thread, "VmRSS"), peak_kib };
	return (double)(has_peaked ? peak_kib : last->size_kib) * KIB;
}

static ShortText describe(double size)
{
	ShortText result;

	g_snprintf(result.text, sizeof result.text, "had %s of resident memory",
	           format_size((uint64_t)size).text);
	return result;
}

static void *start(const TriggerHost *host)
{
	static const Gauge gauge = { sizeof(LastLook), measure, describe, .is_inherited = true };

	return process_watch_new(host, &gauge);
}

const Trigger rss_trigger = {
	.name = "rss",
	.form = "rss=SIZE",
	.parse = parse,
	.start = start,
	.free = process_watch_free,
	.look = process_watch_look,
};
