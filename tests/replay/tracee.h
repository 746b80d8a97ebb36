/* Runs a program one instruction at a time, in all its threads, and knows each true stack. */
#pragma once

#include <sys/types.h>

#include "tests/replay/shadow_stack.h"

typedef struct {
	char **command;
	/*
	 * NULL for the very first instruction, or else a function of the program: its entry point,
	 * or one that begins a goroutine, which is then followed alone until it returns.
	 */
	const char *from;
	int signal; /* if not 0, it comes before each instruction once it has a handler */

	void (*start)(void *context, pid_t pid);
	void (*visit)(void *context, const Snapshot *snapshot, const UserStack *truth);
	void *context;
} TraceeConfig;

/* False if the program could not be run, or failed. */
bool tracee_run(const TraceeConfig *config, GError **error);
