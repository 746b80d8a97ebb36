#include "agent/runtime/python/chores.h"

#include "agent/runtime/python/interpreter.h"
#include "common/runtime/python/frames.h"
#include "common/trace/special_frames.h"

static FrameKey mark_key(RuntimeFunctions *functions, const HostModule *interpreter,
                         const char *name)
{
	return runtime_mark_key(functions, interpreter, name, TRACE_FRAME_INTERPRETED);
}

/* As the caller of the collector's outermost frame, if this is the thread that has one. */
static void mark_collector(MixedStack *stack, const PythonInterpreter *interpreter, FrameKey mark)
{
	const PythonCollector *collector = python_interpreter_collector(interpreter);

	for (size_t i = stack->key_count; collector && i > 0; i--) {
		if (python_interpreter_is_in(interpreter, &stack->keys[i - 1], collector->parts,
		                             collector->count)) {
			mixed_stack_insert(stack, i, mark);
			return;
		}
	}
}

/* As the caller of the C library's frames. */
static void mark_wait(MixedStack *stack, const HostModule *interpreter, FrameKey mark)
{
	size_t at = 0;

	while (at < stack->key_count && stack->keys[at].module != interpreter->id &&
	       stack->keys[at].kind != TRACE_FRAME_INTERPRETED)
		at++;
	mixed_stack_insert(stack, at, mark);
}

void python_chores_mark(MixedStack *stack, RuntimeFunctions *functions)
{
	enum python_facts facts = stack->raw->header->runtime_facts;

	if (!(facts & (PYTHON_COLLECTING | PYTHON_AWAITS_GIL | PYTHON_AWAITS_COLLECTOR)))
		return;
	PythonInterpreter interpreter = python_interpreter_find(&stack->process->space);
	const HostModule *module = interpreter.module;

	if (module && facts & PYTHON_COLLECTING)
		mark_collector(stack, &interpreter, mark_key(functions, module, GC_FRAME_NAME));
	if (module && facts & PYTHON_AWAITS_COLLECTOR)
		mark_wait(stack, module, mark_key(functions, module, GC_FRAME_NAME));
	if (module && facts & PYTHON_AWAITS_GIL)
		mark_wait(stack, module, mark_key(functions, module, GIL_FRAME_NAME));
}
