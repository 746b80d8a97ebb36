/* The options that say where a trace goes, and all of those places as one. */
#pragma once

#include "agent/sink/socket_sink.h"

typedef struct {
	char *output;
	char *ring;
	gboolean overwrite;
	SocketOptions socket;
} SinkOptions;

void sink_options_add(SinkOptions *options, GOptionContext *context);
bool sink_options_check(const SinkOptions *options, GError **error);
void sink_options_clear(SinkOptions *options);

/* The options must outlive it. */
Sink *sinks_open(const SinkOptions *options, GError **error);
