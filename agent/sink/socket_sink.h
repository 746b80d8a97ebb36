/* A trace that goes to another machine: --send and --listen. */
#pragma once

#include "agent/sink/sink.h"

typedef struct {
	const char *send;
	const char *listen;
	const char *key_file;
	const char *backlog;
	bool insecure;
} SocketOptions;

/* Finds the mistakes that need no file and no name server. */
bool socket_options_check(const SocketOptions *options, GError **error);

/* With `has_copy`, samples that are not delivered are a warning and not a failure. */
Sink *socket_sink_new(const SocketOptions *options, bool listens, bool has_copy, GError **error);
