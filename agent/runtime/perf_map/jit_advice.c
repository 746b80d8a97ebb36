#include "agent/runtime/perf_map/jit_advice.h"

/* `cause` is a literal that tells this advice from any other. */
G_GNUC_PRINTF(3, 4)
static void say_once(JitAdvisor *advisor, const char *cause, const char *format, ...)
{
	va_list arguments;

	if (!g_hash_table_add(advisor->said, (char *)cause))
		return;
	va_start(arguments, format);
	g_autofree char *text = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	advisor->host->advise(advisor->host->context, text);
}

void jit_advise(JitAdvisor *advisor, const JitFacts *facts, const char *without_map)
{
	pid_t pid = facts->pid, own_pid = facts->own_pid;

	if (without_map && (facts->finding == JIT_ABSENT || facts->finding == JIT_LEFT_OVER))
		say_once(advisor, without_map, "%s", without_map);
	if (facts->finding == JIT_NOT_PERMITTED)
		say_once(advisor, "not permitted",
		         "not permitted to read /tmp/perf-%d.map of process %d, so its JIT code "
		         "has no names; run with sudo, or grant CAP_DAC_READ_SEARCH",
		         own_pid, pid);
	if (facts->finding == JIT_NOT_A_FILE)
		say_once(advisor, "not a file",
		         "/tmp/perf-%d.map of process %d is not a regular file, and is ignored; "
		         "remove it",
		         own_pid, pid);
	if (facts->finding == JIT_OTHER_OWNER)
		say_once(advisor, "other owner",
		         "/tmp/perf-%d.map or the jitdump of process %d belongs to another user, "
		         "and is ignored; remove it, or give it to the process's user",
		         own_pid, pid);
	if (facts->finding == JIT_LEFT_OVER)
		say_once(advisor, "left over",
		         "/tmp/perf-%d.map is older than process %d, and is ignored; remove it",
		         own_pid, pid);
	if (facts->state == JIT_FILE_TOO_LARGE)
		say_once(advisor, "too large",
		         "/tmp/perf-%d.map or the jitdump of process %d is too large or grows too "
		         "fast, so some JIT code has no names; the agent reads %d MiB and then %d "
		         "MiB a second",
		         own_pid, pid, JIT_FILE_READ_BURST >> 20, JIT_FILE_READ_RATE >> 20);
	if (facts->state == JIT_FILE_DAMAGED && facts->has_nameless_code)
		say_once(advisor, "damaged",
		         "/tmp/perf-%d.map or the jitdump of process %d is malformed, so some JIT "
		         "code has no names; restart the process to have it written again",
		         own_pid, pid);
}

void jit_advise_of_host_limit(JitAdvisor *advisor)
{
	say_once(advisor, "host limit",
	         "there is more JIT code than the agent keeps names for, so some may have none; "
	         "record fewer processes at a time");
}
