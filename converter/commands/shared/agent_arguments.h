/* Takes the agent's options on a verb's command line. It is the agent that accepts their values. */
#pragma once

#include "common/options/agent_options.h"
#include "converter/commands/shared/verb.h"

void agent_arguments_add(GivenOptions *given, Invocation *call);

/* After parsing: fails unless there is a target, and nothing else among the operands. */
bool agent_arguments_check(const GivenOptions *given, const Invocation *call, GError **error);

/* New arguments that have the agent write to `trace`. */
char **agent_arguments_new(const GivenOptions *given, const Invocation *call, const char *trace);
