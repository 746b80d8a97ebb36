/* The options that say where a trace goes, and all of those places as one. */
#pragma once

#include "agent/sink/socket_sink.h"
#include "common/options/agent_options.h"

typedef struct {
	const char *output;
	const char *ring;
	bool overwrite;
	SocketOptions socket;
} SinkOptions;

/* It points into `given`. An error is one of usage. */
bool sink_options_init(SinkOptions *options, const GivenOptions *given, GError **error);

/* The options must outlive it. */
Sink *sinks_open(const SinkOptions *options, GError **error);
