/* Reads the values of --event. */
#pragma once

#include "agent/source/events/event.h"
#include "bpf/source/events/shared.h"

typedef struct {
	size_t count;
	Event events[MAX_EVENTS];
} EventList;

/* Each text is NAME[:u|:k][/PERIOD]. A tracepoint's name may be a glob. */
bool event_list_parse(char *const *texts, EventList *list, GError **error);
