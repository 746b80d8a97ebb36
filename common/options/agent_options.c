#include "common/options/agent_options.h"

const AgentOption AGENT_OPTIONS[AGENT_OPTION_END] = {
	[OPTION_PID] = { OPTIONS_OF_TARGET, 'p', "pid", "PID[,PID...]",
	                 "these running processes, until they end" },
	[OPTION_NAME] = { OPTIONS_OF_TARGET, 0, "name", "GLOB",
	                  "every process with this name, across restarts" },
	[OPTION_CGROUP] = { OPTIONS_OF_TARGET, 0, "cgroup", "PATH",
	                    "this cgroup and those below it, across restarts" },
	[OPTION_ALL] = { OPTIONS_OF_TARGET, 0, "all", NULL, "the whole host" },
	[OPTION_NO_CHILDREN] = { OPTIONS_OF_RECORDING, 0, "no-children", NULL,
	                         "only the named processes, no descendants" },
	[OPTION_FREQUENCY] = { OPTIONS_OF_RECORDING, 'F', "frequency", "HZ",
	                       "samples a second on each CPU (default: 99)" },
	[OPTION_DURATION] = { OPTIONS_OF_RECORDING, 'd', "duration", "DURATION",
	                      "stop after this long, such as 30s" },
	[OPTION_LABEL] = { OPTIONS_OF_RECORDING, 0, "label", "KEY=VALUE",
	                   "put a label on every sample (repeatable)" },
	[OPTION_OFF_CPU] = { OPTIONS_OF_RECORDING, 0, "off-cpu", NULL,
	                     "also record the time that threads wait" },
	[OPTION_CALLS] = { OPTIONS_OF_RECORDING, 0, "calls", "MODULE[:GLOB]",
	                   "count these functions' calls (repeatable)" },
	[OPTION_HEAP] = { OPTIONS_OF_RECORDING, 0, "heap", NULL,
	                  "also allocations, and the memory still in use" },
	[OPTION_EVENT] = { OPTIONS_OF_RECORDING, 0, "event", "NAME[/PERIOD]",
	                   "also sample on a perf event (repeatable)" },
	[OPTION_BUDGET] = { OPTIONS_OF_RECORDING, 0, "budget", "PERCENT",
	                    "of one CPU, for work beyond writing samples" },
	[OPTION_NO_SYMBOLS] = { OPTIONS_OF_RECORDING, 0, "no-symbols", NULL,
	                        "leave ELF symbol names out of the trace" },
	[OPTION_ALLOW_UNSAFE_KERNEL] = { OPTIONS_OF_RECORDING, 0, "allow-unsafe-kernel", NULL,
	                                 "run on a kernel that sampling can freeze" },
	[OPTION_MOMENT] = { OPTIONS_OF_AGENT, 0, "moment", NULL,
	                    "take each thread and task once, and end" },
	[OPTION_OUTPUT] = { OPTIONS_OF_AGENT, 'o', "output", "FILE",
	                    "write the trace to this file, or to stdout for -" },
	[OPTION_RING] = { OPTIONS_OF_AGENT, 0, "ring", "SIZE",
	                  "keep the newest samples in this size (1M and up)" },
	[OPTION_OVERWRITE] = { OPTIONS_OF_AGENT, 0, "overwrite", NULL,
	                       "replace the file if it exists" },
	[OPTION_SNAPSHOTS] = { OPTIONS_OF_AGENT, 0, "snapshots", "DIR",
	                       "keep the ring's last minutes there on SIGUSR1" },
	[OPTION_TRIGGER] = { OPTIONS_OF_AGENT, 0, "trigger", "CONDITION",
	                     "and when this comes true (repeatable)" },
	[OPTION_SEND] = { OPTIONS_OF_AGENT, 0, "send", "HOST:PORT",
	                  "send the trace to 'stacktap collect'" },
	[OPTION_LISTEN] = { OPTIONS_OF_AGENT, 0, "listen", "ADDRESS:PORT",
	                    "let 'stacktap pull' fetch the trace" },
	[OPTION_KEY_FILE] = { OPTIONS_OF_AGENT, 0, "key-file", "FILE",
	                      "use TLS, with this key from 'stacktap keygen'" },
	[OPTION_INSECURE] = { OPTIONS_OF_AGENT, 0, "insecure", NULL,
	                      "go beyond loopback without a key" },
	[OPTION_BACKLOG] = { OPTIONS_OF_AGENT, 0, "backlog", "SIZE",
	                     "kept for a slow receiver or pipe (default: 16M)" },
	[OPTION_VERSION] = { OPTIONS_OF_AGENT, 0, "version", NULL, "show the version" },
	[OPTION_HELP] = { OPTIONS_OF_AGENT, 'h', "help", NULL, "show this text" },
};

void given_options_clear(GivenOptions *given)
{
	for (size_t id = 0; id < AGENT_OPTION_END; id++)
		g_clear_pointer(&given->values[id], g_strfreev);
}

const char *given_options_value(const GivenOptions *given, AgentOptionId id)
{
	char **values = given->values[id];

	return values ? values[g_strv_length(values) - 1] : NULL;
}
