#include "agent/runtime/go/callers.h"

#include "bpf/runtime/go/shared.h"

static bool is_in(const GoProgram *program, GoCode code, uint64_t address)
{
	return address - program->bias - code.start < code.size;
}

static bool passes(const MixedStack *stack, const GoProgram *program, GoCode code)
{
	for (size_t i = 0; i < stack->native->count; i++)
		if (is_in(program, code, user_frame_lookup_address(stack->native->frames[i])))
			return true;
	return false;
}

static bool is_go_caller(const GoProgram *program, uint64_t address)
{
	return is_in(program, program->build->all_code, address) &&
	       address >= program->mapping->start && address < program->mapping->end;
}

static FrameKey key_of(const GoProgram *program, uint64_t address)
{
	return (FrameKey){ program->mapping->module->id, TRACE_FRAME_RETURN,
		           mapping_offset_of(program->mapping, address) };
}

/* Up to Go 1.20 the switch has no frame, so frame pointers lead straight to its caller's caller. */
static void insert_switching_caller(MixedStack *stack, const GoProgram *program,
                                    const struct runtime_frame *caller)
{
	const UserFrame *frames = stack->native->frames;

	for (size_t i = 1; i < stack->key_count; i++) {
		uint64_t callee = user_frame_lookup_address(frames[i - 1]);

		if (frames[i].sp == caller->tag && is_go_caller(program, caller->address) &&
		    (is_in(program, program->build->code[GO_SYSTEM_STACK], callee) ||
		     is_in(program, program->build->code[GO_CALL_C], callee))) {
			mixed_stack_insert(stack, i, key_of(program, caller->address));
			return;
		}
	}
}

/* After a preemption the scheduler runs there, and the goroutine is the one that it has picked. */
static bool grows_own_stack(const MixedStack *stack, const GoProgram *program)
{
	const GoCode *code = program->build->code;

	return stack->end == STACK_WHOLE && stack->key_count > 1 &&
	       is_in(program, code[GO_MORE_STACK],
	             user_frame_lookup_address(stack->native->frames[stack->key_count - 1])) &&
	       !passes(stack, program, code[GO_SCHEDULE]);
}

/* Unless they lead to the goroutine's root, the stack stays as it is. */
static void append_goroutine(MixedStack *stack, const GoProgram *program,
                             const struct runtime_frame *callers, size_t count)
{
	size_t depth = 0;
	bool is_whole = false;

	while (!is_whole && depth < count && is_go_caller(program, callers[depth].address))
		is_whole = is_in(program, program->build->code[GO_EXIT], callers[depth++].address);
	if (!is_whole && depth < GO_MAX_CALLERS)
		return;
	for (size_t i = 0; i < depth; i++)
		mixed_stack_insert(stack, stack->key_count, key_of(program, callers[i].address));
	if (!is_whole)
		stack->end = STACK_TOO_DEEP;
}

size_t go_callers_add(MixedStack *stack, const GoProgram *program)
{
	const RawSample *raw = stack->raw;
	size_t count = 0;

	while (count < raw->header->runtime_count &&
	       raw->runtime_frames[count].position == GO_CALLER)
		count++;
	if (!count || stack->key_count != stack->native->count)
		return count;
	if (raw->header->runtime_facts & GO_HAS_SWITCHED)
		insert_switching_caller(stack, program, raw->runtime_frames);
	else if (grows_own_stack(stack, program))
		append_goroutine(stack, program, raw->runtime_frames, count);
	return count;
}
