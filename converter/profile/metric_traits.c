#include "converter/profile/metric_traits.h"

#include <glib.h>
#include <string.h>

/* The first row that fits decides. */
static const struct {
	const char *pattern;
	const char *standard_unit; /* set if the pattern is the role's standard name */
	MetricRole role;
	bool needs_that_unit;
} KNOWN_METRICS[] = {
	{ "samples", "count", METRIC_SAMPLES, false },
	{ "cpu", "nanoseconds", METRIC_CPU, true },
	{ "wait", "nanoseconds", METRIC_WAIT, true },
	{ "wall", "nanoseconds", METRIC_WALL, true },
	{ "calls", "count", METRIC_CALLS, false },
	{ "time", "nanoseconds", METRIC_SPAN_TIME, false },
	{ "contentions", NULL, METRIC_CONTENTIONS, false }, /* Go's block and mutex profiles */
	{ "inuse_*", NULL, METRIC_LEVEL, false },           /* heap profiles */
	{ "*cycles*", NULL, METRIC_CYCLES, false },         /* perf's events */
};

MetricName metric_standard_name(MetricRole role)
{
	for (size_t i = 0; i < G_N_ELEMENTS(KNOWN_METRICS); i++)
		if (KNOWN_METRICS[i].role == role && KNOWN_METRICS[i].standard_unit)
			return (MetricName){ KNOWN_METRICS[i].pattern,
				             KNOWN_METRICS[i].standard_unit };
	return (MetricName){ NULL, NULL };
}

MetricName metric_held_name(UnitKind unit)
{
	return unit == UNIT_BYTES ? (MetricName){ "inuse_space", "bytes" }
	                          : (MetricName){ "inuse_objects", "count" };
}

bool metric_name_is_standard(const char *name)
{
	for (size_t i = 0; i < G_N_ELEMENTS(KNOWN_METRICS); i++)
		if (KNOWN_METRICS[i].standard_unit && g_str_equal(KNOWN_METRICS[i].pattern, name))
			return true;
	return false;
}

MetricRole metric_role_by_name(const char *name, const char *unit)
{
	for (size_t i = 0; i < G_N_ELEMENTS(KNOWN_METRICS); i++)
		if (g_pattern_match_simple(KNOWN_METRICS[i].pattern, name) &&
		    (!KNOWN_METRICS[i].needs_that_unit ||
		     g_str_equal(KNOWN_METRICS[i].standard_unit, unit)))
			return KNOWN_METRICS[i].role;
	return METRIC_PLAIN;
}

UnitKind metric_unit_kind(const char *unit)
{
	if (!*unit || g_str_equal(unit, "count"))
		return UNIT_COUNT;
	if (g_str_equal(unit, "nanoseconds"))
		return UNIT_NANOSECONDS;
	return g_str_equal(unit, "bytes") ? UNIT_BYTES : UNIT_OTHER;
}

const char *metric_plural(const char *name)
{
	return g_str_equal(name, "goroutine") ? "goroutines" : name;
}

char *metric_heap_partner(const char *name, UnitKind unit)
{
	const char *last = strrchr(name, '_');

	return g_strdup_printf("%.*s%s", last ? (int)(last + 1 - name) : 0, name,
	                       unit == UNIT_BYTES ? "space" : "objects");
}
