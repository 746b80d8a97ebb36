#include <stdio.h>

#include "agent/run.h"
#include "common/base/error.h"

int main(int argc, char **argv)
{
	g_auto(AgentOptions) options = { 0 };
	g_autoptr(GError) error = NULL;
	int status = EXIT_DONE;

	if (!agent_options_parse(&options, argc, argv, &error))
		return error_report(error);
	if (options.answer)
		fputs(options.answer, stdout);
	else if (!agent_run(&options, &status, &error))
		return error_report(error);
	return status;
}
