#include "agent/runtime/python/trampolines.h"

#include "agent/runtime/python/interpreter.h"

/* Other generated code calls Python through its API, and never the evaluator itself. */
static bool is_trampoline(const MixedStack *stack, PythonInterpreter *interpreter,
                          const FrameKey *key, const FrameKey *callee)
{
	if (key->kind != TRACE_FRAME_JIT)
		return false;
	/* A walk by frame pointer has passed over the evaluator. */
	if (callee->kind == TRACE_FRAME_INTERPRETED)
		return true;
	if (!interpreter->module)
		*interpreter = python_interpreter_find(&stack->process->space);
	return interpreter->module && python_interpreter_evaluator(interpreter) &&
	       python_interpreter_evaluates(interpreter, callee);
}

void python_trampolines_drop(MixedStack *stack)
{
	PythonInterpreter interpreter = { 0 };
	size_t count = MIN(stack->key_count, 1);

	for (size_t i = 1; i < stack->key_count; i++)
		if (!is_trampoline(stack, &interpreter, &stack->keys[i], &stack->keys[i - 1]))
			stack->keys[count++] = stack->keys[i];
	stack->key_count = count;
}
