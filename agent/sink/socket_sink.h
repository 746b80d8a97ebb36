/* A trace that goes to another machine: --send and --listen. */
#pragma once

#include "agent/sink/sink.h"

typedef struct {
	char *send;
	char *listen;
	char *key_file;
	char *backlog;
	gboolean insecure;
} SocketOptions;

/* Finds the mistakes that need no file and no name server. */
bool socket_options_check(const SocketOptions *options, GError **error);

/* With `has_copy`, samples that are not delivered are a warning and not a failure. */
Sink *socket_sink_new(const SocketOptions *options, bool listens, bool has_copy, GError **error);
