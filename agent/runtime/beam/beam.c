/* Erlang's emulator. Its names come from its perf map, and the kernel finds its processes' stacks.
 */
#include <fnmatch.h>

#include "agent/runtime/perf_map/dialect.h"
#include "bpf/beam.skel.h"

#define NORMAL_EXIT "erts_beamasm:normal_exit/0"

static bool recognize(HostModule *module)
{
	return fnmatch("*/beam.*smp", module->path, 0) == 0;
}

static bool attach(G_GNUC_UNUSED void *state, const Process *process,
                   G_GNUC_UNUSED struct runtime_layout *layout)
{
	const GArray *mappings = process->space.mappings;

	for (guint i = 0; i < mappings->len; i++) {
		const Runtime *runtime = g_array_index(mappings, Mapping, i).module->runtime;

		if (runtime && runtime->kernel_id == KERNEL_RUNTIME_BEAM)
			return true;
	}
	return false;
}

/* Stacks begin at an address that a process never returns to, or in a scheduler's loop. */
static void end_at_root(const JitCode *outermost, MixedStack *stack)
{
	/* In a perf map, but not in a jitdump, it begins with a dollar sign. */
	const char *name = outermost->name + (*outermost->name == '$');

	if (!g_str_has_prefix(name, NORMAL_EXIT) &&
	    !g_str_has_prefix(name, "erts_beamasm:continue_exit/0") &&
	    !g_str_equal(name, "global::process_main"))
		return;
	stack->end = STACK_WHOLE;
	/* A process's base is normal_exit's first address, which is looked up one byte earlier. */
	stack->key_count -=
		stack->key_count > 1 && g_str_equal(name, NORMAL_EXIT "-CodeInfoPrologue");
}

static void advise(JitAdvisor *advisor, const JitFacts *facts)
{
	if (jit_facts_lack_map(facts))
		jit_advise(
			advisor, "Erlang's flag",
			"the functions of Erlang process %d have no names and no callers; restart "
			"it with +JPperf map",
			facts->pid);
	if (!facts->has_perf_map && jit_facts_is_usual(facts, facts->truncated_samples))
		jit_advise(advisor, "Erlang's flag",
		           "the stacks of Erlang process %d end early; restart it with +JPperf map",
		           facts->pid);
}

static const JitDialect dialect = {
	.end_at_root = end_at_root,
	.advise = advise,
};

const Runtime beam_runtime = {
	.name = "Erlang",
	.recognize = recognize,
	.kernel_id = KERNEL_RUNTIME_BEAM,
	.program = beam_bpf__elf_bytes,
	.attach = attach,
	.dialect = &dialect,
};
