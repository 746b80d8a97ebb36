#include "converter/import/perf/shared/event_names.h"

#include <fnmatch.h>
#include <glib.h>

/* Terms and modifiers may follow the name. */
static bool is(const char *name, const char *event)
{
	return g_str_has_prefix(name, event) && strchr(":/,", name[strlen(event)]);
}

bool event_name_is_clock(const char *name)
{
	return is(name, "cpu-clock") || is(name, "task-clock");
}

bool event_name_is_cycles(const char *name)
{
	return is(name, "cycles") || is(name, "cpu-cycles");
}

bool event_name_is_tracepoint(const char *name)
{
	const char *colon = strchr(name, ':');

	return colon && colon[1 + strspn(colon + 1, "ukhpPGHSDIWeb/")];
}

bool event_name_fires_at_switch(const char *name)
{
	return is(name, "sched:sched_switch") || is(name, "context-switches") || is(name, "cs");
}

bool event_name_is_off_cpu(const char *name)
{
	return is(name, "offcpu-time");
}

static bool names_kind_of_core(const char *name)
{
	static const char *const UNITS[] = { "cpu_core/*/*", "cpu_atom/*/*", "cpu_lowpower/*/*",
		                             "armv[789]_*/*/*", "apple_*_pmu/*/*" };

	for (size_t i = 0; i < G_N_ELEMENTS(UNITS); i++)
		if (fnmatch(UNITS[i], name, FNM_PATHNAME) == 0)
			return true;
	return false;
}

char *event_name_on_all_cores(const char *name)
{
	if (!names_kind_of_core(name))
		return NULL;
	g_auto(GStrv) parts = g_strsplit(name, "/", 3);
	const char *modifiers = parts[2];

	return g_strconcat(parts[1], *modifiers && *modifiers != ':' ? ":" : "", modifiers, NULL);
}
