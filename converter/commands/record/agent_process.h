/* Runs stacktap-agent to its end, and outlives the signal that ends it. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/*
 * The agent is the one beside this program, or else on PATH. With `spare_stdout`, what it and its
 * command print goes to stderr. `status` is as a shell gives it.
 */
bool agent_process_run(char *const *arguments, bool spare_stdout, pid_t *pid, int *status,
                       GError **error);
