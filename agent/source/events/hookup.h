/*
 * Joins one event to our program. A tracepoint is joined once for the whole host, and any other
 * event on each CPU whose clock runs: so not on an isolated one that has no target. Descriptors
 * hold it all.
 */
#pragma once

#include "agent/source/events/event.h"
#include "bpf/source/clock/shared.h"
#include "bpf/source/events/shared.h"

typedef struct {
	const Event *event;
	unsigned index;
	int program_fd;
	unsigned frequency;
	int cpu_count;
	const volatile struct cpu_mark *marks;
	const volatile struct event_tally *tallies; /* MAX_EVENTS for each CPU */
} HookupConfig;

typedef struct {
	/* On the whole host, as BPF was running already. It is complete after hookup_stop(). */
	uint64_t skipped;
	bool is_throttled; /* a counter's given period was too short, and is no longer used */
	bool lacks_cpus;   /* some CPU has no such counter, or none free */
} HookupFacts;

typedef struct Hookup Hookup;

/* Sampling begins at once. */
Hookup *hookup_new(const HookupConfig *config, GError **error);
void hookup_free(Hookup *hookup);

void hookup_stop(Hookup *hookup);

/* Follows CPUs that come and go, and finds counters that others have taken. It interrupts CPUs. */
void hookup_refresh(Hookup *hookup);

/* Keeps a counter with a given period from interrupting too often. */
void hookup_tend(Hookup *hookup, int64_t now_ns);
int64_t hookup_due_ns(const Hookup *hookup);

HookupFacts hookup_facts(const Hookup *hookup);
