#include "agent/snapshot/trigger.h"

extern const Trigger cpu_trigger, rss_trigger, stall_trigger;

/* agent/source/crashes/ fires it. */
static const Trigger crash_trigger = { .name = CRASH_TRIGGER, .form = CRASH_TRIGGER };

const Trigger *const TRIGGERS[] = { &cpu_trigger, &rss_trigger, &stall_trigger, &crash_trigger,
	                            NULL };
