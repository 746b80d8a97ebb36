/*
 * Erlang code is never called from C, so a stack is the process's frames, and then whatever C they
 * have called. The frame of generated code at which the native walk ended is not shown as such.
 */
#include "agent/runtime/beam/frames.h"

#include "common/arch/arch.h"
#include "common/arch/beam.h"
#include "common/runtime/beam/names.h"
#include "common/trace/special_frames.h"

/* A thread's wrapper, and the function that prepares a scheduler. */
enum { THREAD_START_FRAMES = 2 };

static void add_function(MixedStack *stack, RuntimeFunction *function, uint32_t line)
{
	mixed_stack_insert(stack, stack->key_count,
	                   runtime_function_key(function, TRACE_FRAME_JIT, line, stack->is_kept));
}

static void add_mark(const BeamReader *reader, MixedStack *stack, const char *name)
{
	mixed_stack_insert(
		stack, stack->key_count,
		runtime_mark_key(reader->functions, reader->file, name, TRACE_FRAME_JIT));
}

/* So a process has one root, whichever kind of scheduler runs it. */
static void drop_thread_start(const BeamReader *reader, MixedStack *stack)
{
	size_t count = stack->key_count;

	while (count && stack->keys[count - 1].module != reader->file->id)
		count--;
	if (stack->end == STACK_WHOLE && count > THREAD_START_FRAMES)
		stack->key_count = count - THREAD_START_FRAMES;
}

/* Leaves what the scheduler has called. The stack is then whole if the native walk got that far. */
static void drop_outer_frames(const BeamReader *reader, MixedStack *stack)
{
	if (stack->raw->header->runtime_facts & BEAM_ON_DIRTY) {
		drop_thread_start(reader, stack);
	} else if (stack->key_count && stack->keys[stack->key_count - 1].kind == TRACE_FRAME_JIT) {
		stack->key_count--;
		stack->end = STACK_WHOLE;
	}
}

/* The innermost function's frame begins at the top of the stack, or after its return address. */
static size_t count_leftovers(uint64_t slots, bool is_on_stack, uint32_t frame_size)
{
	if (is_on_stack)
		slots = slots ? slots >> __builtin_ctzll(slots) >> 1 : 0;
	return __builtin_popcountll(
		frame_size < BEAM_MAPPED_SLOTS ? slots & ((1ULL << frame_size) - 1) : slots);
}

/* The index of the first frame on the stack that is true, and that has not come already. */
static size_t pass_leftovers(const MixedStack *stack, const struct beam_head *head, size_t held,
                             size_t innermost, uint32_t frame_size)
{
	const struct raw_sample *header = stack->raw->header;
	const struct beam_frame *frames = (const void *)(head + 1);
	bool is_on_stack = innermost >= held;
	size_t next = (is_on_stack ? innermost + 1 : held) +
	              count_leftovers(head->slots, is_on_stack, frame_size);

	return next + (header->runtime_facts & BEAM_HAS_LINK &&
	               next + BEAM_HEAD_FRAMES < header->runtime_count &&
	               frames[next].place == frames[held - 1].place);
}

static void add_process_frames(BeamReader *reader, MixedStack *stack, const struct beam_head *head,
                               size_t first)
{
	const struct raw_sample *header = stack->raw->header;
	const struct beam_frame *frames = (const void *)(head + 1);
	size_t count = header->runtime_count - BEAM_HEAD_FRAMES;
	size_t held = head->frames_in_hand + !!(header->runtime_facts & BEAM_HAS_LINK), next = 0;
	const RuntimeFunction gap = { .name = GAP_FRAME_NAME }, *callee = NULL;

	for (size_t i = first; i < count; i = i + 1 < held ? i + 1 : MAX(i + 1, next)) {
		if (!frames[i].mfa) {
			add_mark(reader, stack, GAP_FRAME_NAME);
			callee = &gap;
			continue;
		}
		BeamSite site = beam_code_find_site(reader, &frames[i]);

		if (i >= head->frames_in_hand && beam_site_shows_builtin(site, callee))
			add_function(stack, site.builtin, 0);
		if (beam_site_shows_function(site, callee))
			add_function(stack, site.function, site.line);
		if (!callee)
			next = pass_leftovers(stack, head, held, i, site.slots);
		callee = site.function;
	}
}

/* The outermost C function that has saved the register has generated code's value of it. */
static uint64_t find_top_place(const BeamReader *reader, const UserStack *native)
{
	uint32_t base = native->frames[native->count - 1].sp;

	for (size_t i = native->count - 1; i > 0; i--) {
		Formula saved = beam_code_find_saved_top(
			reader, user_frame_lookup_address(native->frames[i - 1]));

		if (saved.load && saved.base == BASE_CFA)
			return beam_top_place(base - native->frames[i].sp - (uint32_t)saved.offset);
		if (saved.load || saved.base != arch_host()->beam->stack_register)
			return 0;
	}
	return BEAM_TOP_IN_REGISTER;
}

static bool has_true_top(const BeamReader *reader, const MixedStack *stack,
                         const struct beam_head *head)
{
	const Registers *registers = stack->registers;
	uint8_t number = arch_host()->beam->stack_register;

	if (stack->raw->header->runtime_facts & BEAM_HAS_TOP_PLACES)
		return stack->end == STACK_WHOLE &&
		       head->top_places & find_top_place(reader, stack->native);
	return !head->guessed_top || (registers && registers->known & 1ULL << number &&
	                              registers->values[number] == head->guessed_top);
}

void beam_frames_merge(BeamReader *reader, MixedStack *stack)
{
	const struct raw_sample *header = stack->raw->header;
	const struct beam_head *head = (const void *)stack->raw->runtime_frames;

	drop_outer_frames(reader, stack);
	bool is_ending =
		header->runtime_count == BEAM_HEAD_FRAMES && header->runtime_end == WALK_AT_ENTRY;
	bool is_joined = stack->end == STACK_WHOLE;
	/* It is the function that calls NIFs which notes their name, after a few instructions. */
	bool has_stale_nif =
		header->runtime_facts & BEAM_CALLS_NIF && is_joined && stack->key_count <= 1;

	if (!has_true_top(reader, stack, head)) {
		stack->end = is_joined ? STACK_UNREADABLE : stack->end;
		return;
	}
	reader->code_stamp = head->code_stamp;
	if (header->runtime_facts & BEAM_COLLECTING)
		add_mark(reader, stack, GC_FRAME_NAME);
	else if (header->runtime_facts & BEAM_IN_LOOP || is_ending)
		add_mark(reader, stack, BEAM_SCHEDULER_FRAME_NAME);
	add_process_frames(reader, stack, head, has_stale_nif);
	if (header->runtime_end != WALK_AT_ENTRY)
		stack->end =
			header->runtime_end == WALK_TOO_DEEP ? STACK_TOO_DEEP : STACK_UNREADABLE;
}

void beam_frames_mark_scheduler(const BeamReader *reader, MixedStack *stack)
{
	drop_outer_frames(reader, stack);
	if (stack->end == STACK_WHOLE)
		add_mark(reader, stack, BEAM_SCHEDULER_FRAME_NAME);
}
