#include "agent/source/crashes/verdict.h"

#include <string.h>

#include "agent/runtime/runtime.h"

bool crash_is_real(const struct crash_report *report, const Process *process)
{
	if (!report->is_after_handler)
		return true;
	for (const Runtime *const *row = RUNTIMES; process && *row; row++)
		if ((int)report->exit_code == (*row)->panic_status << EXIT_STATUS_SHIFT &&
		    runtime_find_mapping(*row, process))
			return true;
	return false;
}

static void append_signal(GString *text, const char *before, uint32_t signal)
{
	const char *name = sigabbrev_np((int)signal);

	if (name)
		g_string_append_printf(text, "%s SIG%s", before, name);
	else
		g_string_append_printf(text, "%s signal %u", before, signal);
}

char *crash_describe(const struct crash_report *report)
{
	uint32_t signal = report->exit_code & EXIT_SIGNAL_MASK;

	if (report->is_out_of_memory)
		return g_strdup("was killed by the OOM killer");
	GString *text = g_string_new(NULL);

	if (signal)
		append_signal(text, "was killed by", signal);
	else
		g_string_printf(text, "exited with status %u",
		                report->exit_code >> EXIT_STATUS_SHIFT);
	if (report->fault_signal && report->fault_signal != signal)
		append_signal(text, " after", report->fault_signal);
	if (*report->sender)
		g_string_append_printf(text, ", sent by %.*s", TASK_NAME_SIZE, report->sender);
	return g_string_free(text, FALSE);
}
