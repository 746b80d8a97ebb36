/* The ring of a perf event, read as news of processes. */
#pragma once

#include <linux/perf_event.h>

#include "agent/process/event.h"

typedef struct {
	struct perf_event_mmap_page *control;
	size_t size;
	int64_t last_time_ns;
	ProcessEvent throttling; /* the one in progress */
} EventRing;

/* Asks for the records that the ring is read for. */
void event_ring_request(struct perf_event_attr *attributes);

/* `size` is a power of two. Sets errno if it fails. */
bool event_ring_init(EventRing *ring, int fd, size_t size);
void event_ring_clear(EventRing *ring);

/* Appends ProcessEvents, with an EVENT_GAP if the ring may have overflowed. */
void event_ring_read(EventRing *ring, GArray *news);
