/* The events of a perf.data file, which say how its records are laid out. */
#pragma once

#include <linux/perf_event.h>

#include "common/base/cursor.h"
#include "common/base/interner.h"

typedef struct {
	struct perf_event_attr attr;
	char *name;            /* NULL until the file says */
	uint32_t tally_number; /* 0 until it is needed */
} PerfEvent;

/* The kernel has a counter for each event and CPU or thread. */
typedef struct {
	PerfEvent *event;
	uint32_t number;
	uint64_t last_value; /* unless threads inherit it */
} PerfCounter;

typedef struct {
	GPtrArray *events;
	Interner ids;
	GArray *counters; /* by the number that `ids` gives */
} PerfEvents;

void perf_events_init(PerfEvents *events);
void perf_events_clear(PerfEvents *events);

/* False if the attributes are cut short, or past PERF_MAX_EVENTS. */
bool perf_events_add(PerfEvents *events, Cursor attributes, Cursor ids);

/* Or NULL. */
PerfCounter *perf_events_counter(const PerfEvents *events, uint64_t id);

const char *perf_event_name(PerfEvent *event);
bool perf_event_counts_ns(const PerfEvent *event);
bool perf_event_is_off_cpu(const PerfEvent *event);

/* It takes no samples, and is there for the other records. */
bool perf_event_is_dummy(const PerfEvent *event);

/*
 * The CPU time that one sample stands for, or 0 if the event does not follow time. Cycles give only
 * an estimate, which is made if there are waits to set it beside.
 */
int64_t perf_event_interval_ns(const PerfEvent *event, bool has_waits);
