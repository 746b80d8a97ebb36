/* Node. Its names come from its perf map. */
#include <fnmatch.h>

#include "agent/runtime/perf_map/dialect.h"

#define STACK_FLAG "--interpreted-frames-native-stack"

static bool recognize(HostModule *module)
{
	return g_str_has_suffix(module->path, "/node") ||
	       g_str_has_suffix(module->path, "/nodejs") ||
	       fnmatch("*/libnode.so*", module->path, 0) == 0;
}

/* The perf map also lists the built-in functions, which a stripped binary has no names for. */
static bool names_file_code(const JitCode *code, JitFacts *facts)
{
	/* This one runs all interpreted functions, unless each is given a copy. */
	facts->ran_in_shared_interpreter |=
		g_str_equal(code->name, "Builtin:InterpreterEntryTrampoline");
	return g_str_has_prefix(code->name, "Builtin:") ||
	       g_str_has_prefix(code->name, "BytecodeHandler:");
}

static void advise(JitAdvisor *advisor, const JitFacts *facts)
{
	if (jit_facts_lack_map(facts))
		jit_advise(advisor, "Node's flags",
		           "the functions of Node process %d have no names; restart it with "
		           "--perf-basic-prof " STACK_FLAG,
		           facts->pid);
	if (facts->lacks_stack_flag && facts->ran_in_shared_interpreter)
		jit_advise(advisor, "Node's interpreter",
		           "the interpreted functions of Node process %d have no names; restart it "
		           "with " STACK_FLAG,
		           facts->pid);
}

static const JitDialect dialect = {
	.stack_flag = "interpreted[-_]frames[-_]native[-_]stack",
	.names_file_code = names_file_code,
	.advise = advise,
};

const Runtime v8_runtime = { .name = "Node", .recognize = recognize, .dialect = &dialect };
