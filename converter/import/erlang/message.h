/* The messages that erlang:trace/3 sends about a process. */
#pragma once

#include "converter/import/erlang/term.h"

typedef enum {
	ERLANG_CLOCK_NONE,
	ERLANG_CLOCK_UNIX,      /* the flag timestamp */
	ERLANG_CLOCK_MONOTONIC, /* monotonic_timestamp and strict_monotonic_timestamp */
	ERLANG_CLOCK_CPU,       /* timestamp with cpu_timestamp: each scheduler has its own */
} ErlangClock;

typedef struct {
	char kind[ERLANG_ATOM_SIZE];         /* "call", "return_to", "in", "out", "exit"... */
	char function[3 * ERLANG_ATOM_SIZE]; /* "module:function/arity", or "" */
	uint32_t process;
	uint32_t serial;
	ErlangClock clock;
	int64_t time_ns; /* from 1 to MAX_TIME_NS; 0 with no clock */
} ErlangMessage;

/* False unless the term is such a message. */
bool erlang_message_read(Cursor term, ErlangMessage *message);
