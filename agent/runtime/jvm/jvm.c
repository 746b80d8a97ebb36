/* HotSpot. Its names come from the perf map that jcmd has it write. */
#include "agent/runtime/perf_map/dialect.h"

static bool recognize(HostModule *module)
{
	return g_str_has_suffix(module->path, "/libjvm.so");
}

static void advise(JitAdvisor *advisor, const JitFacts *facts)
{
	if (facts->lacks_stack_flag || jit_facts_is_usual(facts, facts->truncated_samples))
		jit_advise(
			advisor, "Java's flag",
			"the stacks of Java process %d end early or skip callers; restart it with "
			"-XX:+PreserveFramePointer",
			facts->pid);
	if (jit_facts_lack_map(facts))
		jit_advise(
			advisor, "Java's missing map",
			"the methods of Java process %d have no names until it writes a perf map; "
			"run: jcmd %d Compiler.perfmap",
			facts->pid, facts->pid);
	else if (facts->finding == JIT_FOUND && jit_facts_is_common(facts, facts->nameless_samples))
		jit_advise(
			advisor, "Java's old map",
			"Java process %d runs methods that its perf map lacks; run again: jcmd %d "
			"Compiler.perfmap",
			facts->pid, facts->pid);
}

static const JitDialect dialect = {
	.stack_flag = "\\+PreserveFramePointer|^@|-XX:(Flags|VMOptionsFile)=|^JDK_JAVA_OPTIONS=.*@",
	.advise = advise,
};

const Runtime jvm_runtime = { .name = "Java", .recognize = recognize, .dialect = &dialect };
