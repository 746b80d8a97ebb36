/* Puts together the CPU profiles that V8 writes into a Chrome trace. */
#pragma once

#include "converter/import/shared/v8/samples.h"

typedef enum {
	V8_EVENT_NONE,
	V8_EVENT_WHOLE, /* CpuProfile */
	V8_EVENT_HEAD,  /* Profile, on the thread that is sampled */
	V8_EVENT_CHUNK, /* ProfileChunk, on the profiler's thread */
} V8EventKind;

typedef struct {
	V8EventKind kind;
	StringId pid;
	uint32_t task;
	uint64_t id; /* of the profile, within its process */
	int64_t time_ns;
	V8Profile *data; /* may be NULL */
} V8Event;

typedef struct {
	V8Reader reader;
	GArray *list; /* of V8Event */
	uint64_t samples;
} V8Events;

void v8_events_init(V8Events *events, JsonReader *json, Profile *profile);
void v8_events_clear(V8Events *events);

V8EventKind v8_event_kind(const char *name, char phase);

/* Reads any event's args.data. NULL if that holds no part of a profile. */
V8Profile *v8_events_read_data(V8Events *events);

/* Takes over the data. */
void v8_events_add(V8Events *events, V8Event event);

/* `threads` is by task. */
bool v8_events_observe(V8Events *events, const ThreadId *threads, const Input *input,
                       GError **error);
