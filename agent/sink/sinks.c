#include "agent/sink/sinks.h"

#include "agent/sink/file_sink.h"
#include "common/base/error.h"

void sink_options_add(SinkOptions *options, GOptionContext *context)
{
	const GOptionEntry entries[] = {
		{ "output", 'o', 0, G_OPTION_ARG_FILENAME, &options->output,
		  "Write the trace to this file, or to stdout for -", "FILE" },
		{ "overwrite", 0, 0, G_OPTION_ARG_NONE, &options->overwrite,
		  "Replace the file if it exists", NULL },
		{ 0 },
	};

	g_option_context_add_main_entries(context, entries, NULL);
}

bool sink_options_check(const SinkOptions *options, GError **error)
{
	return options->output || fail(error, ERROR_USAGE, "say where the trace goes: -o FILE");
}

void sink_options_clear(SinkOptions *options)
{
	g_clear_pointer(&options->output, g_free);
}

Sink *sinks_open(const SinkOptions *options, GError **error)
{
	return file_sink_new(options->output, options->overwrite, error);
}
