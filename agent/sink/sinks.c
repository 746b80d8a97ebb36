#include "agent/sink/sinks.h"

#include "agent/sink/backlog.h"
#include "agent/sink/file_sink.h"
#include "agent/sink/ring_sink.h"
#include "agent/sink/sink_group.h"
#include "common/base/error.h"

bool sink_options_init(SinkOptions *options, const GivenOptions *given, GError **error)
{
	uint64_t size;

	*options = (SinkOptions){
		.output = given_options_value(given, OPTION_OUTPUT),
		.ring = given_options_value(given, OPTION_RING),
		.overwrite = given->flags[OPTION_OVERWRITE],
		.socket.send = given_options_value(given, OPTION_SEND),
		.socket.listen = given_options_value(given, OPTION_LISTEN),
		.socket.key_file = given_options_value(given, OPTION_KEY_FILE),
		.socket.backlog = given_options_value(given, OPTION_BACKLOG),
		.socket.insecure = given->flags[OPTION_INSECURE],
	};
	if (options->ring && !ring_sink_parse_size(options->output, options->ring, &size, error))
		return false;
	if (!options->output && !options->socket.send && !options->socket.listen)
		return fail(error, ERROR_USAGE,
		            "say where the trace goes: -o FILE, --send HOST:PORT or --listen "
		            "ADDRESS:PORT");
	return backlog_parse_size(options->socket.backlog, &size, error) &&
	       socket_options_check(&options->socket, error);
}

static Sink *open_output(const SinkOptions *options, GError **error)
{
	uint64_t backlog_size;

	if (options->ring)
		return ring_sink_new(options->output, options->ring, options->overwrite, error);
	if (!backlog_parse_size(options->socket.backlog, &backlog_size, error))
		return NULL;
	return file_sink_new(options->output, options->overwrite, backlog_size, error);
}

Sink *sinks_open(const SinkOptions *options, GError **error)
{
	const SocketOptions *socket = &options->socket;
	Sink *group = sink_group_new();

	if ((!options->output || sink_group_add(group, open_output(options, error))) &&
	    (!socket->send ||
	     sink_group_add(group, socket_sink_new(socket, false, options->output, error))) &&
	    (!socket->listen ||
	     sink_group_add(group,
	                    socket_sink_new(socket, true, options->output || socket->send, error))))
		return group;
	group->free(group);
	return NULL;
}
