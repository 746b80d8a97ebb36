#include "agent/sink/sinks.h"

#include "agent/sink/file_sink.h"
#include "agent/sink/ring_sink.h"
#include "common/base/error.h"

void sink_options_add(SinkOptions *options, GOptionContext *context)
{
	const GOptionEntry entries[] = {
		{ "output", 'o', 0, G_OPTION_ARG_FILENAME, &options->output,
		  "Write the trace to this file, or to stdout for -", "FILE" },
		{ "ring", 0, 0, G_OPTION_ARG_FILENAME, &options->ring,
		  "Keep only the newest samples, in a file of this size (1M and up)", "SIZE" },
		{ "overwrite", 0, 0, G_OPTION_ARG_NONE, &options->overwrite,
		  "Replace the file if it exists", NULL },
		{ 0 },
	};

	g_option_context_add_main_entries(context, entries, NULL);
}

bool sink_options_check(const SinkOptions *options, GError **error)
{
	uint64_t size;

	if (options->ring && !ring_sink_parse_size(options->output, options->ring, &size, error))
		return false;
	return options->output || fail(error, ERROR_USAGE, "say where the trace goes: -o FILE");
}

void sink_options_clear(SinkOptions *options)
{
	g_clear_pointer(&options->output, g_free);
	g_clear_pointer(&options->ring, g_free);
}

Sink *sinks_open(const SinkOptions *options, GError **error)
{
	if (options->ring)
		return ring_sink_new(options->output, options->ring, options->overwrite, error);
	return file_sink_new(options->output, options->overwrite, error);
}
