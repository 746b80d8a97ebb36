/* Runs a program at full speed, and looks at it whenever it sends itself SIGSTOP. */
#pragma once

#include <glib.h>
#include <sys/types.h>

#include "tests/replay/snapshot.h"

typedef struct {
	char **command;
	/* Then the thread that stopped it is shown at each instruction, up to its next stop. */
	bool steps;
	const char *thread; /* if not NULL, only the one of this name counts. Others run while it
	                       steps */

	void (*stop)(void *context, pid_t pid);
	void (*visit)(void *context, pid_t tid, const Snapshot *snapshot); /* each thread */
	void *context;
} StopsConfig;

/* False if the program could not be run, or failed. */
bool stops_run(const StopsConfig *config, GError **error);
