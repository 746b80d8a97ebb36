/* cpu=PERCENT: a process has used that much of one CPU over a second, by the scheduler's sums. */
#include <string.h>

#include "agent/snapshot/triggers/process_watch.h"
#include "common/base/clock.h"

#define WINDOW_NS NS_PER_SECOND

enum { KEPT_LOOKS = 5, MAX_PERCENT = 100 * 8192 };

/* The latest first. */
typedef struct {
	struct {
		int64_t time_ns;
		int64_t cpu_ns;
	} looks[KEPT_LOOKS];
} History;

static bool parse(const char *text, double *percent)
{
	g_autofree char *digits = g_strndup(text, strspn(text, "0123456789."));
	const char *unit = text + strlen(digits);
	char *rest;

	*percent = g_ascii_strtod(digits, &rest);
	unit += strspn(unit, " ");
	return !*rest && !unit[*unit == '%'] && *percent > 0 && *percent <= MAX_PERCENT;
}

static double measure(const Reading *reading)
{
	History *history = reading->memory;
	double percent = 0;

	for (size_t i = 0; i < KEPT_LOOKS && history->looks[i].time_ns; i++) {
		int64_t span_ns = reading->now_ns - history->looks[i].time_ns;

		/* A process that is younger than the window must have used as much all the same. */
		percent = 100.0 * (double)(reading->cpu_ns - history->looks[i].cpu_ns) /
		          (double)MAX(span_ns, WINDOW_NS);
		if (span_ns >= WINDOW_NS)
			break;
	}
	memmove(&history->looks[1], &history->looks[0], (KEPT_LOOKS - 1) * sizeof *history->looks);
	history->looks[0].time_ns = reading->now_ns;
	history->looks[0].cpu_ns = reading->cpu_ns;
	return percent;
}

static ShortText describe(double percent)
{
	ShortText result;

	g_snprintf(result.text, sizeof result.text, "used %s%% of a CPU in the second before",
	           format_decimal(percent, percent < 10).text);
	return result;
}

static void *start(const TriggerHost *host)
{
	static const Gauge gauge = { sizeof(History), measure, describe, .is_inherited = false };

	return process_watch_new(host, &gauge);
}

const Trigger cpu_trigger = {
	.name = "cpu",
	.form = "cpu=PERCENT",
	.parse = parse,
	.start = start,
	.free = process_watch_free,
	.look = process_watch_look,
};
