/*
 * Each Python frame has a native frame of the evaluator to itself, so the two pair off in order. That
 * counts from the leaf, since the native stack may be cut, and its outer frames may be another
 * greenlet's or another interpreter's. But in its first and last instructions, the innermost
 * evaluator has no Python frame. A whole stack then shows it by having one evaluator too many. In any
 * other there is no telling, and rather than be out by one, it loses the outer native frames.
 */
#include "agent/runtime/python/pairing.h"

typedef struct {
	uint16_t places[MAX_USER_FRAMES]; /* among the native frames, leaf first */
	size_t count;
} Evaluations;

static void find_evaluations(const MixedStack *stack, const PythonInterpreter *interpreter, Evaluations *found)
{
	for (size_t i = 0; i < MIN(stack->key_count, stack->native->count); i++)
		if (python_interpreter_evaluates(interpreter, &stack->keys[i]))
			found->places[found->count++] = i;
}

static void cut_native_stack(MixedStack *stack, Evaluations *evaluations)
{
	stack->key_count = evaluations->places[0] + 1;
	if (stack->end == STACK_WHOLE)
		stack->end = STACK_UNREADABLE;
	evaluations->count = 1;
}

/* Gives the number of evaluators at the leaf that have no frame. */
static size_t align(MixedStack *stack, const PythonInterpreter *interpreter, Evaluations *evaluations)
{
	const struct raw_sample *header = stack->raw->header;
	const PythonEvaluator *evaluator = &interpreter->build->evaluator;
	bool can_count = stack->end == STACK_WHOLE && header->runtime_end == WALK_AT_ENTRY;
	bool is_at_edge = python_interpreter_is_in(interpreter, &stack->keys[evaluations->places[0]],
	                                           evaluator->edges, evaluator->edge_count);

	if (can_count && is_at_edge && evaluations->count == header->runtime_count + 1U)
		return 1;
	if (header->runtime_end == WALK_UNREADABLE ||
	    (is_at_edge && !(can_count && evaluations->count == header->runtime_count)))
		cut_native_stack(stack, evaluations);
	return 0;
}

static struct runtime_frame entry_in(const MixedStack *stack, size_t place)
{
	return (struct runtime_frame){ stack->native->frames[place].sp, 0, RUNTIME_ENTRY };
}

size_t python_frames_pair(MixedStack *stack, const PythonInterpreter *interpreter, struct runtime_frame paired[MAX_PAIRED_FRAMES])
{
	size_t frame_count = MIN(stack->raw->header->runtime_count, MAX_RUNTIME_FRAMES), count = 0;
	Evaluations evaluations;

	evaluations.count = 0;
	if (python_interpreter_evaluator(interpreter))
		find_evaluations(stack, interpreter, &evaluations);
	size_t next = evaluations.count ? align(stack, interpreter, &evaluations) : 0;

	/* Frames that no evaluator runs are some compiler's, and the stack would pass for whole. */
	if (stack->end == STACK_WHOLE && evaluations.count < frame_count) {
		if (evaluations.count)
			cut_native_stack(stack, &evaluations);
		stack->end = STACK_UNREADABLE;
	}
	for (size_t i = 0; i < frame_count; i++, next++) {
		paired[count++] = stack->raw->runtime_frames[i];
		/* The last native frame has no known extent, so what is left over comes after all. */
		paired[count++] = entry_in(stack, next < evaluations.count ? evaluations.places[next] : stack->key_count - 1);
	}
	return count;
}
