/* One run of the agent: sets it up, waits for work until the end, and reports. */
#pragma once

#include "agent/options.h"

/* `status` becomes the command's, if there is one and it has ended. */
bool agent_run(const AgentOptions *options, int *status, GError **error);
