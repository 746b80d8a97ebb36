#include "agent/account/summary.h"

#include <unistd.h>

#include "agent/process/procfs.h"
#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/base/units.h"

void summary_print(const Summary *summary)
{
	/* getrusage() would give the peak of whatever program this process was before its exec. */
	uint64_t peak_memory = MAX(procfs_status_field(getpid(), "VmHWM"), 0) * 1024;
	g_autoptr(GString) line = g_string_new("");

	g_string_printf(line, "%s in %s from %s",
	                format_counted(summary->samples, "sample", "samples").text,
	                format_duration(summary->duration_ns).text,
	                format_counted(summary->processes, "process", "processes").text);
	if (summary->user_stacks)
		g_string_append_printf(line, ", %s whole stacks",
		                       format_share(summary->whole, summary->user_stacks).text);
	if (summary->over_budget)
		g_string_append_printf(
			line, " (%s cut short by --budget)",
			format_share(summary->over_budget, summary->user_stacks).text);
	g_string_append_printf(line, ", %s lost", format_count(summary->lost).text);
	if (summary->dropped)
		g_string_append_printf(line, " in sampling and %s by the output",
		                       format_count(summary->dropped).text);
	log_line("%s, %s written; the agent used %s of CPU and %s of memory", line->str,
	         format_size(summary->bytes).text,
	         format_duration(clock_ns(CLOCK_PROCESS_CPUTIME_ID)).text,
	         format_size(peak_memory).text);
}
