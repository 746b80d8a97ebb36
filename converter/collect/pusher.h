/* The thread that reads stored blocks again, symbolizes them and hands them to Pyroscope. */
#pragma once

#include "converter/collect/push_job.h"
#include "converter/collect/pyroscope.h"
#include "converter/symbols/symbolize.h"

typedef struct {
	PyroscopeConfig server;
	SymbolOptions symbols;
} PusherConfig;

typedef struct Pusher Pusher;

/* `config` must outlive it. Each request under way may need a descriptor. */
Pusher *pusher_new(const PusherConfig *config, unsigned max_requests, GError **error);

/* Gives what is still waiting up to 30 s. */
void pusher_free(Pusher *pusher);

/* Takes the job's strings. Never waits. */
void pusher_add(Pusher *pusher, const PushJob *job);

/* Call it often. It says when pushing falls behind, and when it has caught up. */
void pusher_watch(Pusher *pusher);
