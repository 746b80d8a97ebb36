#include "agent/runtime/python/functions.h"

#include "agent/runtime/python/code.h"
#include "agent/runtime/python/interpreter.h"

typedef struct {
	RuntimeFunction *function;
	GArray *lines;
} Code;

static void code_free(void *code)
{
	g_array_unref(((Code *)code)->lines);
	g_free(code);
}

static Code *add_code(RuntimeFunctions *functions, const CodeKey *key, ProcessMemory *memory,
                      const PythonInterpreter *interpreter, const struct runtime_frame *frame)
{
	g_auto(PythonCode) read = { 0 };

	if (!python_code_read(&read, &(PythonReader){ memory, &interpreter->layout },
	                      frame->address, frame->tag))
		return NULL;
	Code *code = g_new(Code, 1);

	code->function = runtime_functions_add(functions, interpreter->module, read.name, read.file,
	                                       read.first_line);
	code->lines = g_steal_pointer(&read.lines);
	runtime_functions_keep_code(functions, key, code,
	                            sizeof *code + (size_t)code->lines->len *
	                                                   g_array_get_element_size(code->lines),
	                            code_free);
	return code;
}

RuntimeFrameOutcome python_functions_key(void *context, const MixedStack *stack,
                                         const struct runtime_frame *frame, FrameKey *key)
{
	RuntimeFunctions *functions = context;
	CodeKey wanted = mixed_stack_code_key(stack, frame->address, frame->tag);
	const Code *code = runtime_functions_find_code(functions, &wanted);

	if (!code) {
		PythonInterpreter interpreter = python_interpreter_find(&stack->process->space);
		ProcessMemory memory = { .thread = stack->process->pid,
			                 .remains = stack->process->remains };

		if (!interpreter.layout.interpreters)
			return RUNTIME_FRAME_HIDDEN;
		code = add_code(functions, &wanted, &memory, &interpreter, frame);
		if (memory.is_denied)
			return RUNTIME_FRAME_DENIED;
		if (!code) {
			*key = runtime_mark_key(functions, interpreter.module, "",
			                        TRACE_FRAME_INTERPRETED);
			return RUNTIME_FRAME_KEYED;
		}
	}
	if (python_file_is_of_stub(code->function->file))
		return RUNTIME_FRAME_HIDDEN;
	*key = runtime_function_key(code->function, TRACE_FRAME_INTERPRETED,
	                            python_line_at(code->lines, frame->position), stack->is_kept);
	return RUNTIME_FRAME_KEYED;
}
