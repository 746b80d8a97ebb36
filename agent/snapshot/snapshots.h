/*
 * Snapshots that take themselves: runs the triggers, and has a thread copy the ring. Nothing here
 * fails: trouble is a warning, and the recording goes on.
 */
#pragma once

#include "agent/sink/sink.h"
#include "agent/snapshot/options.h"

typedef struct Snapshots Snapshots;

/* The arguments must outlive it. With no folder in the options, it takes none. */
Snapshots *snapshots_new(const SnapshotOptions *options, Sink *sink, const ProcessTable *processes);

/* First writes the snapshot that is pending, so call it after the last block. */
void snapshots_free(Snapshots *snapshots);

const Alarm *snapshots_alarm(const Snapshots *snapshots);

/* For SIGUSR1. */
void snapshots_request(Snapshots *snapshots);

/* When the triggers must next look at the target. */
int64_t snapshots_due_ns(const Snapshots *snapshots);
void snapshots_look(Snapshots *snapshots, int64_t now_ns);

/* For each block, once the sink has it. */
void snapshots_take_block(Snapshots *snapshots, GBytes *block);

/* The sink has all up to that time. Begins the snapshot that is due. */
void snapshots_follow_flush(Snapshots *snapshots, int64_t now_ns);
