/* --snapshots and --trigger. */
#pragma once

#include "agent/snapshot/trigger.h"
#include "common/options/agent_options.h"

enum { MAX_CONDITIONS = 16 };

typedef struct {
	const char *folder; /* NULL if no snapshots are taken */
	Condition conditions[MAX_CONDITIONS];
	size_t condition_count;
} SnapshotOptions;

/* It points into `given`. An error is one of usage. */
bool snapshot_options_init(SnapshotOptions *options, const GivenOptions *given, GError **error);

/* Whether the trigger of that name is asked for. */
bool snapshot_options_want(const GivenOptions *given, const char *name);
