#include "converter/commands/command.h"
#include "converter/import/formats.h"

static bool run_dump(Invocation *call, GError **error)
{
	if (!invocation_parse_inputs(call, 1, error))
		return false;

	g_autoptr(Input) input = input_new(call->operands[0]);
	return input_open(input, error) && importer_dump(input, stdout, error);
}

const Command dump_command = {
	.name = "dump",
	.summary = "Print every record of a trace as text",
	.synopsis = "INPUT",
	.details = "Examples:\n"
		   "  stacktap dump app.stk | less\n",
	.run = run_dump,
};
