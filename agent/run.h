/* One run of the agent: sets it up, waits for work until the end, and reports. */
#pragma once

#include "agent/options.h"
#include "agent/source/source.h"

/* `table` is as SOURCES. `status` becomes the command's, if there is one and it has ended. */
bool agent_run(const AgentOptions *options, const Source *const *table, int *status,
               GError **error);
