/* `stacktap top TARGET`: runs the agent, and shows its last seconds again and again. */
#pragma once

#include "common/options/agent_options.h"
#include "converter/commands/shared/profile_options.h"
#include "converter/commands/top/table.h"

typedef struct {
	char **arguments; /* the agent's */
	const GivenOptions *agent;
	const ProfileOptions *profile; /* checked */
	TableOptions table;
	bool has_limit;      /* the user has chosen one */
	int64_t interval_ns; /* 0 for as often as the agent writes */
} LiveOptions;

/* This process has given up root's rights afterwards, for good. */
bool live_run(const LiveOptions *options, int *status, GError **error);
