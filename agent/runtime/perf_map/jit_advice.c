#include "agent/runtime/perf_map/jit_advice.h"

enum { ENOUGH_SAMPLES = 50 };

void jit_advise(JitAdvisor *advisor, const char *cause, const char *format, ...)
{
	va_list arguments;

	if (!g_hash_table_add(advisor->said, (char *)cause))
		return;
	va_start(arguments, format);
	g_autofree char *text = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	advisor->host->advise(advisor->host->context, text);
}

bool jit_facts_is_common(const JitFacts *facts, unsigned samples)
{
	return facts->samples >= ENOUGH_SAMPLES && samples > facts->samples / 10;
}

/* A few stacks end early with every flag in place. */
bool jit_facts_is_usual(const JitFacts *facts, unsigned samples)
{
	return jit_facts_is_common(facts, samples) && samples > facts->samples / 2;
}

void jit_advise_on_file(JitAdvisor *advisor, const JitFacts *facts)
{
	pid_t pid = facts->pid, own_pid = facts->own_pid;

	if (facts->finding == JIT_NOT_PERMITTED)
		jit_advise(advisor, "not permitted",
		           "not permitted to read /tmp/perf-%d.map of process %d, so its JIT code "
		           "has no "
		           "names; run with sudo, or grant CAP_DAC_READ_SEARCH",
		           own_pid, pid);
	if (facts->finding == JIT_NOT_A_FILE)
		jit_advise(advisor, "not a file",
		           "/tmp/perf-%d.map of process %d is not a regular file, and is ignored; "
		           "remove "
		           "it",
		           own_pid, pid);
	if (facts->finding == JIT_OTHER_OWNER)
		jit_advise(advisor, "other owner",
		           "/tmp/perf-%d.map or the jitdump of process %d belongs to another user, "
		           "and is "
		           "ignored; remove it, or give it to the process's user",
		           own_pid, pid);
	if (facts->finding == JIT_LEFT_OVER)
		jit_advise(advisor, "left over",
		           "/tmp/perf-%d.map is older than process %d, and is ignored; remove it",
		           own_pid, pid);
	if (facts->state == JIT_FILE_TOO_LARGE)
		jit_advise(advisor, "too large",
		           "/tmp/perf-%d.map or the jitdump of process %d is too large or grows "
		           "too fast, "
		           "so "
		           "some JIT code has no names; the agent reads %d MiB and then %d MiB a "
		           "second",
		           own_pid, pid, JIT_FILE_READ_BURST >> 20, JIT_FILE_READ_RATE >> 20);
	if (facts->state == JIT_FILE_DAMAGED && facts->nameless_samples)
		jit_advise(advisor, "damaged",
		           "/tmp/perf-%d.map or the jitdump of process %d is malformed, so some "
		           "JIT code "
		           "has "
		           "no names; restart the process to have it written again",
		           own_pid, pid);
}

void jit_advise_of_host_limit(JitAdvisor *advisor)
{
	jit_advise(advisor, "host limit",
	           "there is more JIT code than the agent keeps names for, so some may have none; "
	           "record "
	           "fewer processes at a time");
}
