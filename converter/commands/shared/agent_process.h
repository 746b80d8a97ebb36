/* Runs stacktap-agent: the one beside this program, or else the one on PATH. */
#pragma once

#include <glib.h>
#include <signal.h>
#include <stdbool.h>

typedef struct {
	int output; /* these two become its standard output and error */
	int messages;
	bool is_aside; /* in a process group of its own, and kept from the keyboard */
	sigset_t mask;
} AgentSetup;

/* It gets SIGTERM when this process dies, provided that this one is still root. */
bool agent_process_start(char *const *arguments, const AgentSetup *setup, pid_t *pid,
                         GError **error);

/* Turns the status of waitpid() into a shell's, and warns of a signal. */
int agent_process_status(int status);

/* Runs it to its end, and outlives the signal that ends it. `status` is as a shell gives it. */
bool agent_process_run(char *const *arguments, int output, pid_t *pid, int *status, GError **error);
