/* The thread that reads stored blocks again, symbolizes them and hands them to Pyroscope. */
#pragma once

#include "converter/collect/pyroscope.h"
#include "converter/symbols/symbolize.h"

/* Some blocks of one segment of a stored file. */
typedef struct {
	char *path;
	char *host;
	uint64_t run_id;
	uint64_t segment_offset;
	uint64_t segment_sequence;
	uint64_t first_sequence; /* the blocks before it only lend their tables */
	uint64_t end_offset;
	int64_t from_ns; /* the end of the block before it, if there is one in the segment */
} PushJob;

typedef struct {
	PyroscopeConfig server;
	SymbolOptions symbols;
} PusherConfig;

typedef struct Pusher Pusher;

/* `config` must outlive it. */
Pusher *pusher_new(const PusherConfig *config, GError **error);

/* Gives what is still waiting a few seconds. */
void pusher_free(Pusher *pusher);

/* Takes the job's strings. Never waits. */
void pusher_add(Pusher *pusher, const PushJob *job);
