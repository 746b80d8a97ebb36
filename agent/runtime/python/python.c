/* CPython: the kernel reads its frames, and the agent the names of their code objects. */
#include "agent/runtime/python/chores.h"
#include "agent/runtime/python/interpreter.h"
#include "bpf/python.skel.h"

G_STATIC_ASSERT(sizeof(struct python_layout) <= sizeof(struct runtime_layout));

typedef struct {
	const RuntimeHost *host;
	PythonFunctions *functions;
} Python;

static bool recognize(HostModule *module)
{
	module->build = module->image ? python_build_read(module->image, module->path) : NULL;
	return module->build != NULL;
}

static bool attach(const Process *process, struct runtime_layout *layout)
{
	PythonInterpreter interpreter = python_interpreter_find(&process->space);

	if (interpreter.layout.interpreters)
		memcpy(layout, &interpreter.layout, sizeof interpreter.layout);
	return interpreter.layout.interpreters;
}

static void *start(const RuntimeHost *host)
{
	return g_memdup2(&(Python){ host, python_functions_new(host->modules) }, sizeof(Python));
}

static void free_python(void *state)
{
	python_functions_free(((Python *)state)->functions);
	g_free(state);
}

static void explain_absence(const RuntimeHost *host, const Process *process)
{
	PythonInterpreter interpreter = python_interpreter_find(&process->space);

	if (!interpreter.module || interpreter.layout.interpreters)
		return;
	g_autofree char *text = g_strdup_printf(
		"%s is %s, so its stacks have native frames only; for Python's own, use a regular "
		"build of CPython 3.11 to 3.14",
		interpreter.module->path, interpreter.build->unsupported);

	host->advise(host->context, text);
}

static uint32_t interpreter_of(const Process *process)
{
	const HostModule *module = python_interpreter_find(&process->space).module;

	return module ? module->id : 0;
}

static bool add_frames(const Python *python, MixedStack *stack)
{
	FrameMerger merger = { python_functions_key, interpreter_of, python->functions };

	if (!stack->raw->header->runtime_count && stack->raw->header->runtime_end == WALK_AT_ENTRY)
		return true;
	python_functions_trim(python->functions);
	if (runtime_frames_merge(stack, &merger))
		return true;
	python->host->advise(python->host->context,
	                     "the memory of a Python process may not be read, so its stacks have "
	                     "native frames only; run as root, or grant CAP_SYS_PTRACE");
	return false;
}

static void merge_frames(void *state, MixedStack *stack)
{
	const Python *python = state;
	const struct raw_sample *header = stack->raw->header;

	if (header->runtime != KERNEL_RUNTIME_PYTHON) {
		/* Every process begins with a miss. */
		if (header->end == WALK_MISSED)
			explain_absence(python->host, stack->process);
	} else if (add_frames(python, stack)) {
		python_chores_mark(stack, python->functions);
	}
}

static bool describe_frame(void *state, const FrameKey *key, FrameDescription *out)
{
	return python_functions_describe(((Python *)state)->functions, key, out);
}

static bool describe_module(void *state, uint32_t id, TraceModule *out)
{
	return python_functions_describe_module(((Python *)state)->functions, id, out);
}

const Runtime python_runtime = {
	.name = "Python",
	.recognize = recognize,
	.kernel_id = KERNEL_RUNTIME_PYTHON,
	.program = python_bpf__elf_bytes,
	.attach = attach,
	.start = start,
	.free = free_python,
	.merge_frames = merge_frames,
	.describe_frame = describe_frame,
	.describe_module = describe_module,
};
