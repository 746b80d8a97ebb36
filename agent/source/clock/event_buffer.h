/* The buffer of a perf event, read as news of processes. */
#pragma once

#include <linux/perf_event.h>

#include "agent/process/event.h"
#include "agent/source/clock/ticks.h"

/* One that is in progress. */
typedef struct {
	uint64_t clock_id; /* 0 if there is none */
	ProcessEvent event;
} Throttling;

typedef struct {
	struct perf_event_mmap_page *control;
	size_t size;
	int64_t clock_offset_ns; /* from the kernel's times to the agent's */
	int64_t last_time_ns;
	int64_t read_ns;
	Throttling throttlings[CLOCKS_PER_CPU];
} EventBuffer;

/* For every event that writes to the buffer. */
void event_buffer_request_format(struct perf_event_attr *attributes);

/* For the one that owns it. The reader is woken each time that `wakeup_size` bytes have come. */
void event_buffer_request_news(struct perf_event_attr *attributes, uint32_t wakeup_size);

/* `size` is a power of two. Sets errno if it fails. */
bool event_buffer_init(EventBuffer *buffer, int fd, size_t size, int64_t clock_offset_ns);
void event_buffer_clear(EventBuffer *buffer);

/* Appends ProcessEvents, with an EVENT_GAP if the buffer may have overflowed or was skipped. */
void event_buffer_read(EventBuffer *buffer, GArray *news, bool skips_floods);
