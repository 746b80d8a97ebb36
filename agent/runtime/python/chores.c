#include "agent/runtime/python/chores.h"

#include "agent/runtime/python/interpreter.h"
#include "common/runtime/python/frames.h"
#include "common/trace/special_frames.h"

static FrameKey mark_key(RuntimeFunctions *functions, const HostModule *interpreter,
                         const char *name)
{
	return runtime_function_key(runtime_functions_add(functions, interpreter, name, "", 0),
	                            TRACE_FRAME_INTERPRETED, 0, true);
}

static PythonCollector *collector_of(const HostModule *interpreter)
{
	return &((PythonBuild *)interpreter->build)->collector;
}

static bool is_in_collector(const HostModule *interpreter, const FrameKey *key)
{
	uint64_t past_call = key->kind == TRACE_FRAME_RETURN, address;

	return key->module == interpreter->id &&
	       module_address_of(interpreter, key->address - past_call, &address) &&
	       python_collector_holds(collector_of(interpreter), address);
}

/* As the caller of the collector's outermost frame, if this is the thread that has one. */
static void mark_collector(MixedStack *stack, HostModule *interpreter, FrameKey mark)
{
	if (!module_is_open(interpreter))
		return;
	python_collector_seek(collector_of(interpreter), interpreter->image,
	                      module_unwind_table(interpreter));
	for (size_t i = stack->key_count; i > 0; i--) {
		if (is_in_collector(interpreter, &stack->keys[i - 1])) {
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
	HostModule *interpreter =
		facts ? python_interpreter_find(&stack->process->space).module : NULL;

	if (!interpreter)
		return;
	if (facts & PYTHON_COLLECTING)
		mark_collector(stack, interpreter, mark_key(functions, interpreter, GC_FRAME_NAME));
	if (facts & PYTHON_AWAITS_GIL)
		mark_wait(stack, interpreter, mark_key(functions, interpreter, GIL_FRAME_NAME));
}
