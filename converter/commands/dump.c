#include "common/base/log.h"
#include "common/base/text.h"
#include "converter/commands/shared/verb.h"
#include "converter/import/folder.h"
#include "converter/import/formats.h"

static bool dump_trace(Input *input, G_GNUC_UNUSED void *context, GError **error)
{
	g_autofree char *name = text_printable(input->name);

	printf("file %s\n", name);
	return importer_dump(input, stdout, error);
}

static void log_remark(const char *phrase, G_GNUC_UNUSED void *context)
{
	log_warning("%s", phrase);
}

static bool run_dump(Invocation *call, GError **error)
{
	if (!invocation_parse_inputs(call, 1, error))
		return false;

	g_autoptr(Input) input = input_new(call->operands[0]);
	if (input_is_folder(input))
		return folder_visit_traces(
			input, &(FolderVisitor){ dump_trace, log_remark, .note = log_remark },
			error);
	return input_open(input, error) && importer_dump(input, stdout, error);
}

const Verb dump_verb = {
	.name = "dump",
	.summary = "Print every record of a trace as text",
	.synopsis = "INPUT",
	.details = "A folder stands for the traces below it.\n"
		   "\nExamples:\n"
		   "  stacktap dump app.stk | less\n",
	.run = run_dump,
};
