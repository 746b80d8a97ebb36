/* Walks the copy of a parked goroutine's stack, and tells from its frames what it waits for. */
#pragma once

#include "agent/runtime/go/goroutine.h"

/* What is known of the addresses that one process's frames have had. */
typedef struct GoSites GoSites;

GoSites *go_sites_new(void);
void go_sites_free(GoSites *sites);

typedef struct {
	GoSites *sites;
	ModuleTable *modules;
	const GoProgram *program;
	const TaskQuery *query;
	GArray *frames; /* of FrameKey, for the last task */
} GoParkedWalk;

/* Sets the task's frames, their end and `is_system`; and its state, unless that is runnable. */
void go_parked_walk(const GoParkedWalk *walk, const Goroutine *goroutine, MemoryCopy stack,
                    Task *task);
