/* The options of stacktap-agent, declared once: it reads them, and stacktap passes them on. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* In the order of the help. */
typedef enum {
	NO_OPTION,
	OPTION_PID,
	OPTION_NAME,
	OPTION_CGROUP,
	OPTION_ALL,
	OPTION_NO_CHILDREN,
	OPTION_FREQUENCY,
	OPTION_DURATION,
	OPTION_LABEL,
	OPTION_OFF_CPU,
	OPTION_CALLS,
	OPTION_HEAP,
	OPTION_EVENT,
	OPTION_BUDGET,
	OPTION_NO_SYMBOLS,
	OPTION_ALLOW_UNSAFE_KERNEL,
	OPTION_MOMENT,
	OPTION_OUTPUT,
	OPTION_RING,
	OPTION_OVERWRITE,
	OPTION_SNAPSHOTS,
	OPTION_TRIGGER,
	OPTION_SEND,
	OPTION_LISTEN,
	OPTION_KEY_FILE,
	OPTION_INSECURE,
	OPTION_BACKLOG,
	OPTION_VERSION,
	OPTION_HELP,
	AGENT_OPTION_END,
} AgentOptionId;

typedef enum {
	OPTIONS_OF_TARGET,    /* one of them, or a command, must be given */
	OPTIONS_OF_RECORDING, /* what to record, and how */
	OPTIONS_OF_AGENT,     /* stacktap sets these itself, or has no use for them */
} AgentOptionGroup;

typedef struct {
	AgentOptionGroup group;
	char letter;
	const char *name;
	const char *argument; /* NULL for a flag */
	const char *help;
} AgentOption;

extern const AgentOption AGENT_OPTIONS[AGENT_OPTION_END];

/* What was typed, by AgentOptionId. */
typedef struct {
	gboolean flags[AGENT_OPTION_END];
	char **values[AGENT_OPTION_END]; /* every one, in order; NULL if there is none */
} GivenOptions;

void given_options_clear(GivenOptions *given);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(GivenOptions, given_options_clear)

static inline bool given_options_have(const GivenOptions *given, AgentOptionId id)
{
	return given->flags[id] || given->values[id];
}

/* For an option that takes one value: the last that was typed, or NULL. */
const char *given_options_value(const GivenOptions *given, AgentOptionId id);
