/*
 * An agent that writes its trace into a pipe. A deputy is its parent, so this process can give up
 * root's rights and still end it. However this process ends, the agent does too.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct AgentStream AgentStream;

typedef enum {
	AGENT_STOP = 's',
	/* These reach an agent that is aside, and its command, as the terminal's would. */
	AGENT_INTERRUPT = 'i',
	AGENT_HANG_UP = 'h',
	AGENT_SUSPEND = 'z',
	AGENT_RESUME = 'r',
} AgentOrder;

/*
 * Call it while root's rights last, and there are no other threads. An agent that `is_aside` leaves
 * the terminal alone: what it and its command would print there goes into a second pipe.
 */
AgentStream *agent_stream_new(char *const *arguments, bool is_aside, GError **error);
void agent_stream_free(AgentStream *stream);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(AgentStream, agent_stream_free)

/* The trace ends when the agent does. The messages are -1 if there is no such pipe. */
int agent_stream_trace(const AgentStream *stream);
int agent_stream_messages(const AgentStream *stream);

void agent_stream_order(AgentStream *stream, AgentOrder order);

/* After the trace's end: the agent's status, as a shell gives it. */
int agent_stream_finish(AgentStream *stream);
