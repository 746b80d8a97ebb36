/* CPython: the kernel reads its frames, and the agent the names of their code objects. */
#include "agent/runtime/python/chores.h"
#include "agent/runtime/python/functions.h"
#include "agent/runtime/python/interpreter.h"
#include "bpf/python.skel.h"

G_STATIC_ASSERT(sizeof(struct python_layout) <= sizeof(struct runtime_layout));

extern const Runtime python_runtime;

static bool recognize(HostModule *module)
{
	module->build = module->image ? python_build_read(module->image, module->path) : NULL;
	return module->build != NULL;
}

static bool attach(G_GNUC_UNUSED void *host, const Process *process, struct runtime_layout *layout)
{
	PythonInterpreter interpreter = python_interpreter_find(&process->space);

	if (interpreter.layout.interpreters)
		memcpy(layout, &interpreter.layout, sizeof interpreter.layout);
	return interpreter.layout.interpreters;
}

static void *start(const RuntimeHost *host)
{
	return (void *)host;
}

static void explain_absence(const RuntimeHost *host, const Process *process)
{
	PythonInterpreter interpreter = python_interpreter_find(&process->space);

	if (interpreter.module && !interpreter.layout.interpreters)
		runtime_advise(host,
		               "%s is %s, so its stacks have native frames only; for Python's own, "
		               "use a regular build of CPython 3.11 to 3.14",
		               interpreter.module->path, interpreter.build->unsupported);
}

static uint32_t interpreter_of(const Process *process)
{
	const HostModule *module = python_interpreter_find(&process->space).module;

	return module ? module->id : 0;
}

static bool add_frames(const RuntimeHost *host, MixedStack *stack)
{
	FrameMerger merger = { python_functions_key, interpreter_of, host->functions };

	if (!stack->raw->header->runtime_count && stack->raw->header->runtime_end == WALK_AT_ENTRY)
		return true;
	if (runtime_frames_merge(stack, &merger))
		return true;
	runtime_advise_denied(host, &python_runtime);
	return false;
}

static void merge_frames(void *state, MixedStack *stack)
{
	const RuntimeHost *host = state;
	const struct raw_sample *header = stack->raw->header;

	if (header->runtime != KERNEL_RUNTIME_PYTHON) {
		/* Every process begins with a miss. */
		if (header->end == WALK_MISSED)
			explain_absence(host, stack->process);
	} else if (add_frames(host, stack)) {
		python_chores_mark(stack, host->functions);
	}
}

const Runtime python_runtime = {
	.name = "Python",
	.recognize = recognize,
	.kernel_id = KERNEL_RUNTIME_PYTHON,
	.program = python_bpf__elf_bytes,
	.attach = attach,
	.start = start,
	.merge_frames = merge_frames,
};
