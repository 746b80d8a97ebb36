/* The trace messages in Erlang's external term format. */
#pragma once

#include <glib.h>

#include "common/base/cursor.h"

enum { ERLANG_TERM_VERSION = 131, ERLANG_ATOM_SIZE = 1024 };

typedef struct {
	char kind[ERLANG_ATOM_SIZE];         /* "call", "return_to", "in", "out", "exit"... */
	char function[3 * ERLANG_ATOM_SIZE]; /* "module:function/arity", or "" */
	uint32_t process;
	uint32_t serial;
	int64_t time_ns; /* 0 if it has none */
} ErlangMessage;

/* False unless the term is a trace message about a process. */
bool erlang_message_read(Cursor term, ErlangMessage *message);
