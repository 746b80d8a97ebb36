#include "common/base/error.h"
#include "common/base/log.h"
#include "common/base/units.h"
#include "converter/commands/shared/output_file.h"
#include "converter/commands/shared/verb.h"
#include "converter/import/stk/ring.h"

enum { COPY_SIZE = 64 << 10 };

static bool open_ring(Input *input, GError **error)
{
	if (!input_open(input, error))
		return false;
	return ring_recognizes(input->start, input->start_size) ||
	       ring_recognizes_file(input->fd) ||
	       fail(error, ERROR_UNSUPPORTED,
	            "%s is not a ring; give a file from stacktap-agent --ring", input->name);
}

static bool open_output(OutputFile *output, GError **error)
{
	if (output->is_terminal)
		return fail(
			error, ERROR_USAGE,
			"a trace is not for a terminal; pipe it into a program, or give -o a file");
	output->is_private = true;
	return output_file_open(output, error);
}

static bool copy(RingReader *reader, OutputFile *output, GError **error)
{
	ByteSource source = ring_reader_source(reader);
	g_autofree char *buffer = g_malloc(COPY_SIZE);
	ssize_t count = 0;

	while (!output->write_error &&
	       (count = source.read(source.context, buffer, COPY_SIZE, error)) > 0)
		fwrite(buffer, 1, count, output->stream);
	return count >= 0 && output_file_close(output, error) && output_file_commit(output, error);
}

static bool run_snapshot(Invocation *call, GError **error)
{
	g_autofree char *path = NULL, *last = NULL;
	RingQuery query = { 0 };
	const Option options[] = {
		{ .letter = 'o',
		  .name = "output",
		  .argument = "FILE",
		  .help = "the new trace, or - for standard output",
		  .value = &path },
		{ .name = "last",
		  .argument = "DURATION",
		  .help = "only the end of the ring, in whole segments",
		  .value = &last },
	};

	invocation_add(call, options, G_N_ELEMENTS(options));
	if (!invocation_parse_inputs(call, 1, error))
		return false;
	if (!path)
		return invocation_refuse(call, "say where the trace goes: -o FILE", error);
	if (last && !parse_duration("--last", last, &query.last_ns, error))
		return false;

	g_autoptr(Input) input = input_new(call->operands[0]);
	g_autoptr(OutputFile) output = output_file_new(path, call->operands, error);
	if (!output || !open_ring(input, error) || !open_output(output, error))
		return false;
	g_autoptr(RingReader) reader = ring_input_read(input, &query, error);
	if (!reader || !copy(reader, output, error))
		return false;
	if (ring_reader_met_damage(reader))
		log_warning("%s is damaged; 'stacktap info' shows what the snapshot lacks",
		            input->name);
	return true;
}

const Verb snapshot_verb = {
	.name = "snapshot",
	.summary = "Copy a ring into an ordinary trace, while recording goes on",
	.synopsis = "RING -o FILE [--last DURATION]",
	.details = "Examples:\n"
		   "  stacktap snapshot app.ring --last 10m -o incident.stk\n"
		   "  ssh host sudo stacktap snapshot app.ring -o - | stacktap top -\n",
	.run = run_snapshot,
};
