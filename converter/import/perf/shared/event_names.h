/* What an event's name tells, which is all that perf script's text knows of it. */
#pragma once

#include <stdbool.h>

bool event_name_is_clock(const char *name);
bool event_name_is_cycles(const char *name);
bool event_name_is_tracepoint(const char *name);
bool event_name_fires_at_switch(const char *name);

/* perf record --off-cpu's, whose periods are waits. */
bool event_name_is_off_cpu(const char *name);

/* "cycles:P" for "cpu_atom/cycles/P", as a new string. NULL unless it names a kind of core. */
char *event_name_on_all_cores(const char *name);
