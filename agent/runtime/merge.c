#include "agent/runtime/merge.h"

#include "agent/runtime/python/chores.h"
#include "agent/runtime/python/interpreter.h"

typedef struct {
	PythonStack *stack;
	PythonFunctions *functions;
	FrameKey keys[MAX_USER_FRAMES + MAX_PYTHON_FRAMES];
	size_t count;
	size_t native_count; /* of the native frames that are in `keys` */
} Merge;

static void add_native_frames(Merge *merge, size_t until)
{
	while (merge->native_count < until)
		merge->keys[merge->count++] = merge->stack->keys[merge->native_count++];
}

static bool add_python_frames(Merge *merge, size_t from, size_t until)
{
	const RawSample *raw = merge->stack->raw;

	for (size_t i = from; i < until; i++) {
		PythonFrameOutcome outcome =
			python_functions_key(merge->functions, merge->stack->process, raw->header,
		                             &raw->python_frames[i], &merge->keys[merge->count]);

		if (outcome == PYTHON_FRAME_DENIED)
			return false;
		merge->count += outcome == PYTHON_FRAME_KEYED;
	}
	return true;
}

/*
 * The native frame whose part of the stack holds the entry. If there is none, it is among those
 * that the native walk did not reach. Only the low halves of the stack pointers are known.
 */
static size_t find_native_frame(const Merge *merge, uint64_t entry)
{
	const UserStack *native = merge->stack->native;

	for (size_t i = merge->native_count; i + 1 < native->count; i++) {
		uint32_t bottom = native->frames[i].sp, top = native->frames[i + 1].sp;

		if ((uint32_t)entry - bottom < top - bottom)
			return i;
	}
	return native->count;
}

/* For frames whose entry was not reached: the interpreter's next frame is theirs, or its callee. */
static size_t find_interpreter_frame(const Merge *merge)
{
	const PythonStack *stack = merge->stack;
	const HostModule *interpreter = python_interpreter_find(&stack->process->space).module;

	for (size_t i = merge->native_count; interpreter && i < stack->key_count; i++)
		if (stack->keys[i].module == interpreter->id)
			return i + 1;
	return stack->key_count;
}

static bool merge_frames(Merge *merge)
{
	PythonStack *stack = merge->stack;
	const struct raw_sample *header = stack->raw->header;
	size_t first = 0;

	for (size_t i = 0; i < header->python_count; i++) {
		const struct python_frame *frame = &stack->raw->python_frames[i];

		if (frame->instruction != PYTHON_ENTRY)
			continue;
		if (first < i)
			add_native_frames(merge, find_native_frame(merge, frame->address));
		if (!add_python_frames(merge, first, i))
			return false;
		first = i + 1;
	}
	if (header->python_end == WALK_AT_ENTRY ||
	    (!merge->count && first == header->python_count)) {
		add_native_frames(merge, stack->key_count);
		return true;
	}
	/* The outer native frames go too, or the stack would pass for whole. */
	if (first < header->python_count)
		add_native_frames(merge, find_interpreter_frame(merge));
	if (!add_python_frames(merge, first, header->python_count))
		return false;
	stack->end = header->python_end == WALK_TOO_DEEP ? STACK_TOO_DEEP : STACK_UNREADABLE;
	return true;
}

static char *explain_absence(const Process *process)
{
	PythonInterpreter interpreter = python_interpreter_find(&process->space);

	if (!interpreter.module || interpreter.layout.interpreters)
		return NULL;
	return g_strdup_printf("%s is %s, so its stacks have native frames only; for Python's own, "
	                       "use a regular build of CPython 3.11 to 3.14",
	                       interpreter.module->path, interpreter.module->python->unsupported);
}

char *python_stack_merge(PythonStack *stack, PythonFunctions *functions)
{
	const struct raw_sample *header = stack->raw->header;
	Merge merge;

	if (!header->python_count) {
		python_chores_mark(stack, functions);
		/* Every process begins with a miss. */
		return header->end == WALK_MISSED ? explain_absence(stack->process) : NULL;
	}

	merge.stack = stack;
	merge.functions = functions;
	merge.count = merge.native_count = 0;
	python_functions_trim(functions);
	if (!merge_frames(&merge))
		return g_strdup(
			"the memory of a Python process may not be read, so its stacks have "
			"native frames only; run as root, or grant CAP_SYS_PTRACE");
	memcpy(stack->keys, merge.keys, merge.count * sizeof *merge.keys);
	stack->key_count = merge.count;
	python_chores_mark(stack, functions);
	return NULL;
}
