/* Takes the agent's options on a verb's command line. It is the agent that accepts their values. */
#pragma once

#include "common/options/agent_options.h"
#include "converter/commands/shared/verb.h"

/* Offers those of the target and of the recording. */
void agent_arguments_add(GivenOptions *given, Invocation *call);
void agent_arguments_add_group(GivenOptions *given, Invocation *call, AgentOptionGroup group);
void agent_arguments_add_one(GivenOptions *given, Invocation *call, AgentOptionId id);

/* One of that group that was given, or NO_OPTION. */
AgentOptionId agent_arguments_first(const GivenOptions *given, AgentOptionGroup group);

/* After parsing: fails unless there is a target, and nothing else among the operands. */
bool agent_arguments_check(const GivenOptions *given, const Invocation *call, GError **error);

/* New arguments that have the agent write to `trace`. */
char **agent_arguments_new(const GivenOptions *given, const Invocation *call, const char *trace);
