/*
 * A try needs a thread that runs Python, and can fail by bad luck, since the thread runs on. So
 * tries never end, but come twice as far apart each time, and only several failures are told.
 */
#include "agent/runtime/python/proof.h"

#include "agent/runtime/python/discovery.h"
#include "common/base/clock.h"

#define FIRST_REST_NS (2 * NS_PER_MS)

enum { FAILURES_TO_TELL = 4, MAX_DOUBLINGS = 12 };

static bool runs_python(const PythonInterpreter *interpreter, const MixedStack *stack)
{
	if (!python_interpreter_evaluator(interpreter))
		return false;
	for (size_t i = 0; i < stack->key_count; i++)
		if (python_interpreter_evaluates(interpreter, &stack->keys[i]))
			return true;
	return false;
}

void python_proof_try(const RuntimeHost *host, const PythonInterpreter *interpreter,
                      const MixedStack *stack)
{
	PythonBuild *build = interpreter->build;
	ProcessMemory memory = process_memory_of(stack->process->pid);
	uint64_t runtime = build->runtime + interpreter->bias;

	if (monotonic_ns() < build->next_proof_ns || !runs_python(interpreter, stack))
		return;
	if (python_layout_discover(&build->table, &memory, runtime,
	                           build->code_type + interpreter->bias, &build->layout)) {
		build->standing = PYTHON_READABLE;
		return;
	}
	/* That a process has ended says nothing of its build. */
	if (!process_memory_word(&memory, runtime) && !memory.is_denied)
		return;
	build->next_proof_ns =
		monotonic_ns() + (FIRST_REST_NS << MIN(build->failed_proofs, MAX_DOUBLINGS));
	if (memory.is_denied)
		runtime_advise_denied(host, interpreter->module->runtime);
	else if (++build->failed_proofs == FAILURES_TO_TELL)
		runtime_advise(
			host,
			"%s is %s, whose table of offsets does not check out, so its stacks have "
			"native frames only; a newer stacktap may read it",
			interpreter->module->path, build->version);
}
