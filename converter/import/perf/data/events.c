#include "converter/import/perf/data/events.h"

#include <inttypes.h>

#include "common/base/clock.h"
#include "converter/import/perf/shared/event_names.h"
#include "converter/import/perf/shared/tally.h"

enum { MAX_COUNTERS = 4 << 20 };

static void event_free(void *event)
{
	g_free(((PerfEvent *)event)->name);
	g_free(event);
}

void perf_events_init(PerfEvents *events)
{
	events->events = g_ptr_array_new_with_free_func(event_free);
	events->counters = g_array_new(FALSE, TRUE, sizeof(PerfCounter));
	g_array_set_size(events->counters, 1);
	interner_init(&events->ids, sizeof(uint64_t));
}

void perf_events_clear(PerfEvents *events)
{
	g_ptr_array_unref(events->events);
	g_array_unref(events->counters);
	interner_clear(&events->ids);
}

bool perf_events_add(PerfEvents *events, Cursor attributes, Cursor ids)
{
	size_t size = MIN(cursor_remaining(&attributes), sizeof(struct perf_event_attr));

	if (size < PERF_ATTR_SIZE_VER0 || events->events->len == PERF_MAX_EVENTS)
		return false;
	PerfEvent *event = g_new0(PerfEvent, 1);

	memcpy(&event->attr, cursor_bytes(&attributes, size), size);
	g_ptr_array_add(events->events, event);
	while (cursor_remaining(&ids) >= sizeof(uint64_t) && events->ids.count < MAX_COUNTERS) {
		bool is_new;
		PerfCounter counter = { .event = event };

		counter.number =
			interner_add(&events->ids, &(uint64_t){ cursor_u64(&ids) }, &is_new);
		if (is_new)
			g_array_append_val(events->counters, counter);
	}
	return true;
}

PerfCounter *perf_events_counter(const PerfEvents *events, uint64_t id)
{
	uint32_t number = interner_find(&events->ids, &id);

	return number ? &g_array_index(events->counters, PerfCounter, number) : NULL;
}

const char *perf_event_name(PerfEvent *event)
{
	static const char *const HARDWARE[] = { "cycles",       "instructions", "cache-references",
		                                "cache-misses", "branches",     "branch-misses" };
	static const char *const SOFTWARE[] = { "cpu-clock",      "task-clock",
		                                "page-faults",    "context-switches",
		                                "cpu-migrations", "minor-faults",
		                                "major-faults" };
	uint32_t type = event->attr.type;
	uint64_t config = event->attr.config;

	if (event->name)
		return event->name;
	/* The upper half names the kind of core. */
	if (type == PERF_TYPE_HARDWARE && (uint32_t)config < G_N_ELEMENTS(HARDWARE))
		return HARDWARE[(uint32_t)config];
	if (type == PERF_TYPE_SOFTWARE && config < G_N_ELEMENTS(SOFTWARE))
		return SOFTWARE[config];
	return event->name = g_strdup_printf("event-%u-0x%" PRIx64, type, config);
}

bool perf_event_counts_ns(const PerfEvent *event)
{
	return event->attr.type == PERF_TYPE_SOFTWARE &&
	       event->attr.config <= PERF_COUNT_SW_TASK_CLOCK;
}

bool perf_event_is_off_cpu(const PerfEvent *event)
{
	return event->attr.type == PERF_TYPE_SOFTWARE &&
	       event->attr.config == PERF_COUNT_SW_BPF_OUTPUT && event->name &&
	       event_name_is_off_cpu(event->name);
}

bool perf_event_is_dummy(const PerfEvent *event)
{
	return event->attr.type == PERF_TYPE_SOFTWARE && event->attr.config == PERF_COUNT_SW_DUMMY;
}

int64_t perf_event_interval_ns(const PerfEvent *event, bool has_waits)
{
	const struct perf_event_attr *attr = &event->attr;
	bool stands_for_time = attr->type == PERF_TYPE_HARDWARE && has_waits &&
	                       (uint32_t)attr->config == PERF_COUNT_HW_CPU_CYCLES;

	if (attr->freq && attr->sample_freq && (stands_for_time || perf_event_counts_ns(event)))
		return (int64_t)(NS_PER_SECOND / attr->sample_freq);
	return perf_event_counts_ns(event) ? (int64_t)MIN(attr->sample_period, INT64_MAX) : 0;
}
