#include "agent/runtime/perf_map/jit_advice.h"

#define NODE_STACK_FLAG "--interpreted-frames-native-stack"

enum { ENOUGH_SAMPLES = 50 };

typedef enum {
	ERLANG_FLAG,
	NODE_FLAGS,
	NODE_INTERPRETER_FLAG,
	JAVA_FLAG,
	JAVA_NO_MAP,
	JAVA_OLD_MAP,
	NOT_PERMITTED,
	NOT_A_FILE,
	OTHER_OWNER,
	LEFT_OVER,
	TOO_LARGE,
	DAMAGED,
	HOST_LIMIT,
} Cause;

G_GNUC_PRINTF(3, 4) static void say(JitAdvisor *advisor, Cause cause, const char *format, ...)
{
	va_list arguments;

	if (advisor->said & 1U << cause)
		return;
	advisor->said |= 1U << cause;
	va_start(arguments, format);
	g_autofree char *text = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	advisor->say(advisor->context, text);
}

static bool is_common(const JitFacts *facts, unsigned samples)
{
	return facts->samples >= ENOUGH_SAMPLES && samples > facts->samples / 10;
}

/* A few stacks end early with every flag in place. */
static bool is_usual(const JitFacts *facts, unsigned samples)
{
	return is_common(facts, samples) && samples > facts->samples / 2;
}

static void advise_on_file(JitAdvisor *advisor, const JitFacts *facts)
{
	pid_t pid = facts->pid, own_pid = facts->own_pid;

	if (facts->finding == JIT_NOT_PERMITTED)
		say(advisor, NOT_PERMITTED,
		    "not permitted to read /tmp/perf-%d.map of process %d, so its JIT code has no "
		    "names; run with sudo, or grant CAP_DAC_READ_SEARCH",
		    own_pid, pid);
	if (facts->finding == JIT_NOT_A_FILE)
		say(advisor, NOT_A_FILE,
		    "/tmp/perf-%d.map of process %d is not a regular file, and is ignored; remove "
		    "it",
		    own_pid, pid);
	if (facts->finding == JIT_OTHER_OWNER)
		say(advisor, OTHER_OWNER,
		    "/tmp/perf-%d.map or the jitdump of process %d belongs to another user, and is "
		    "ignored; remove it, or give it to the process's user",
		    own_pid, pid);
	if (facts->finding == JIT_LEFT_OVER)
		say(advisor, LEFT_OVER,
		    "/tmp/perf-%d.map is older than process %d, and is ignored; remove it", own_pid,
		    pid);
	if (facts->state == JIT_FILE_TOO_LARGE)
		say(advisor, TOO_LARGE,
		    "/tmp/perf-%d.map or the jitdump of process %d is too large or grows too fast, "
		    "so "
		    "some JIT code has no names; the agent reads %d MiB and then %d MiB a second",
		    own_pid, pid, JIT_FILE_READ_BURST >> 20, JIT_FILE_READ_RATE >> 20);
	if (facts->state == JIT_FILE_DAMAGED && facts->nameless_samples)
		say(advisor, DAMAGED,
		    "/tmp/perf-%d.map or the jitdump of process %d is malformed, so some JIT code "
		    "has "
		    "no names; restart the process to have it written again",
		    own_pid, pid);
}

static void advise_on_java(JitAdvisor *advisor, const JitFacts *facts, bool lacks_map)
{
	if (facts->lacks_stack_flag || is_usual(facts, facts->truncated_samples))
		say(advisor, JAVA_FLAG,
		    "the stacks of Java process %d end early or skip callers; restart it with "
		    "-XX:+PreserveFramePointer",
		    facts->pid);
	if (lacks_map)
		say(advisor, JAVA_NO_MAP,
		    "the methods of Java process %d have no names until it writes a perf map; run: "
		    "jcmd %d Compiler.perfmap",
		    facts->pid, facts->pid);
	else if (facts->finding == JIT_FOUND && is_common(facts, facts->nameless_samples))
		say(advisor, JAVA_OLD_MAP,
		    "Java process %d runs methods that its perf map lacks; run again: jcmd %d "
		    "Compiler.perfmap",
		    facts->pid, facts->pid);
}

void jit_advise(JitAdvisor *advisor, const JitFacts *facts)
{
	bool lacks_map = facts->finding == JIT_ABSENT || facts->finding == JIT_LEFT_OVER;

	advise_on_file(advisor, facts);
	if (facts->runtime == RUNTIME_ERLANG && lacks_map)
		say(advisor, ERLANG_FLAG,
		    "the functions of Erlang process %d have no names and no callers; restart it "
		    "with +JPperf map",
		    facts->pid);
	if (facts->runtime == RUNTIME_ERLANG && !facts->has_perf_map &&
	    is_usual(facts, facts->truncated_samples))
		say(advisor, ERLANG_FLAG,
		    "the stacks of Erlang process %d end early; restart it with +JPperf map",
		    facts->pid);
	if (facts->runtime == RUNTIME_NODE && lacks_map)
		say(advisor, NODE_FLAGS,
		    "the functions of Node process %d have no names; restart it with "
		    "--perf-basic-prof " NODE_STACK_FLAG,
		    facts->pid);
	if (facts->lacks_stack_flag && facts->ran_in_shared_interpreter)
		say(advisor, NODE_INTERPRETER_FLAG,
		    "the interpreted functions of Node process %d have no names; restart it "
		    "with " NODE_STACK_FLAG,
		    facts->pid);
	if (facts->runtime == RUNTIME_JAVA)
		advise_on_java(advisor, facts, lacks_map);
}

void jit_advise_of_host_limit(JitAdvisor *advisor)
{
	say(advisor, HOST_LIMIT,
	    "there is more JIT code than the agent keeps names for, so some may have none; record "
	    "fewer processes at a time");
}
