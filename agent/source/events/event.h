/* An event that the user has asked for, and how the kernel knows it. */
#pragma once

#include <glib.h>
#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>

typedef enum {
	COUNTER_EVENT,  /* our program runs in an interrupt, once in each period */
	SOFTWARE_EVENT, /* for this and the rest, it runs each time that the event happens */
	TRACEPOINT_EVENT,
	SYSTEM_CALL_EVENT, /* syscalls:*, which only tracefs knows as tracepoints */
} EventKind;

typedef struct {
	uint32_t type;
	uint64_t config[3];
} EventCode;

/* A processor with several kinds of cores has a code for each. */
enum { MAX_EVENT_CODES = 8 };

typedef struct {
	const char *name; /* as it was typed, without the period. It lasts */
	EventKind kind;
	uint64_t period;   /* 0 if none was given */
	bool is_incessant; /* it counts about as fast as the processor runs */
	bool skips_user;
	bool skips_kernel;
	size_t code_count;
	EventCode codes[MAX_EVENT_CODES];
} Event;

static inline void event_add_code(Event *event, EventCode code)
{
	if (event->code_count < MAX_EVENT_CODES)
		event->codes[event->code_count++] = code;
}

static inline bool event_is_on_each_cpu(const Event *event)
{
	return event->kind == COUNTER_EVENT || event->kind == SOFTWARE_EVENT;
}

static inline bool event_is_clock(const Event *event)
{
	return event->kind == COUNTER_EVENT && event->codes[0].type == PERF_TYPE_SOFTWARE;
}

/*
 * Opens it, disabled, on that CPU, or for the calling thread if `cpu` is -1. A counter with no
 * period interrupts `frequency` times a second. Gives -1 and errno if it fails.
 */
int event_open(const Event *event, int cpu, unsigned frequency);

/* Words that errno. Always false. */
bool event_fail_to_open(const Event *event, GError **error);
