/*
 * Adds the frames of the Erlang process that a scheduler is running. Its stack is in its heap.
 * Generated code runs on that stack, and switches to the thread's own to call C.
 *
 * The invariant: of the two places where such a call may have saved the stack pointer, the process
 * and a register, one is stale and gives a plausible wrong stack. So only the one is used that the
 * code is about to load it from.
 */
#pragma once

#include "bpf/runtime/beam/schedulers.h"
#include "bpf/runtime/beam/stack.h"

enum { BEAM_SAVED_REGISTERS = 7 }; /* that a C function pushes at most */

/* Where the scheduler is in generated code. */
struct beam_position {
	__u64 address;
	bool is_exact;
	bool is_on_own_stack; /* the thread's, not the process's */
};

static __always_inline bool is_in_beam_heap(const struct beam_walk *walk, __u64 address)
{
	return address >= walk->heap.start && address <= walk->heap.end;
}

static __always_inline struct beam_position find_beam_position(const struct walker *walker,
                                                               __u64 registers)
{
	const struct walk *native = walker->walk;

	if (native->sample.end == WALK_AT_RUNTIME_CODE)
		return (struct beam_position){ native->tracked[TRACKED_IP],
			                       native->sample.user_count == 1,
			                       registers - native->sp < STACK_PAGE_SIZE };
	/* Generated code that the kernel has not heard of yet. */
	if (native->sp >= registers || is_in_beam_heap(beam_walk_of(walker), native->sp))
		return (struct beam_position){ 0 };
	return (struct beam_position){ read_word(walker, registers - sizeof(__u64)), false, true };
}

/*
 * If the native walk has not got there, the outermost C function has pushed it, or nobody has.
 * Other pointers into the heap are lower.
 */
static __always_inline __u64 guess_saved_top(const struct walker *walker, __u64 registers)
{
	const struct walk *native = walker->walk;
	struct beam_walk *walk = beam_walk_of(walker);
	volatile __u64 *guess = &walk->head.guessed_top;

	*guess = is_in_beam_heap(walk, native->tracked[TRACKED_FP]) ? native->tracked[TRACKED_FP]
	                                                            : 0;
#pragma unroll
	for (int i = 0; i < BEAM_SAVED_REGISTERS; i++) {
		__u64 address = registers - (i + 2) * sizeof address;
		__u64 word = read_word(walker, address);

		if (address >= native->leaf.registers[REGISTER_SP] && word <= walk->heap.end &&
		    word > *guess)
			*guess = word;
	}
	return *guess;
}

static long find_beam_reload(__u32 round, struct runtime_walker *context)
{
	struct beam_walk *walk = beam_walk_of(&context->walker);

	walk->found = beam_reload_at(&walk->code[round % BEAM_CODE_AHEAD]);
	return walk->found ? WALK_STOP : WALK_ON;
}

/* For code that is on the thread's stack. 0 if there is no telling. */
static __always_inline __u64 find_saved_top(struct runtime_walker *context, __u64 address,
                                            __u64 registers, __u64 in_process)
{
	const struct walker *walker = &context->walker;
	struct beam_walk *walk = beam_walk_of(walker);

	read_user(walker, walk->code, sizeof walk->code, address);
	bpf_loop(BEAM_CODE_AHEAD, find_beam_reload, context, 0);
	if (walk->found != RELOADS_FROM_FP)
		return walk->found ? in_process : 0;
	return walker->walk->sample.end == WALK_AT_RUNTIME_CODE
	               ? walker->walk->tracked[TRACKED_FP]
	               : guess_saved_top(walker, registers);
}

static __always_inline void add_beam_builtin(struct runtime_walker *context, __u64 mfa)
{
	struct beam_walk *walk = beam_walk_of(&context->walker);

	read_user(&context->walker, &walk->function.mfa, sizeof walk->function.mfa, mfa);
	walk->address = 0;
	walk->frame = (struct beam_frame){ beam_pack_mfa(&walk->function.mfa), 0 };
	if (walk->frame.mfa)
		add_beam_frame(context, &walk->frame);
}

/* Adds what the stack does not show: the function that runs, or that is to resume. */
static __always_inline void add_beam_leaf(struct runtime_walker *context, __u64 process,
                                          struct beam_position position, bool is_suspended)
{
	const struct walker *walker = &context->walker;
	const struct beam_layout *layout = beam_layout_of(walker);
	struct beam_walk *walk = beam_walk_of(walker);
	__u64 place = position.address - layout->shared_code;
	__u64 address = is_suspended ? read_word(walker, process + layout->process.resume)
	                             : position.address - !position.is_exact;
	__u64 builtin = 0;

	/* A module's jumps to shared code count as part of its last function. */
	if (position.is_exact && is_beam_far_jump(read_word(walker, position.address)) &&
	    !is_suspended)
		address = 0;
	if (place == layout->places.bif_return || place == layout->places.nif_return)
		builtin = read_word(walker, process + layout->process.current);
	else if (!add_beam_function_at(context, address) && is_suspended)
		builtin =
			address - sizeof(struct beam_mfa); /* it resumes behind a head of its own */
	if (builtin)
		add_beam_builtin(context, builtin);
	walk->head.frames_in_hand = walker->walk->sample.runtime_count - BEAM_HEAD_FRAMES;
	walk->lacks_leaf = !walk->head.frames_in_hand;
	if (place == layout->places.nif_return && walk->head.frames_in_hand)
		walker->walk->sample.runtime_facts |= BEAM_CALLS_NIF;
}

static __always_inline void read_beam_task(const struct walker *walker, __u64 process)
{
	const struct beam_process_fields *fields = &beam_layout_of(walker)->process;
	struct beam_head *head = &beam_walk_of(walker)->head;
	__u64 registration = read_word(walker, process + fields->registration);

	*head = (struct beam_head){ .pid = read_word(walker, process) };
	/* A process that has ended uses the field for something else. */
	if (registration && read_word(walker, registration + BEAM_REGISTERED_PROCESS) == process)
		head->name = read_word(walker, registration + BEAM_REGISTERED_NAME);
}

static __always_inline void add_beam_process(struct runtime_walker *context, __u64 process,
                                             __u64 registers, struct beam_position position)
{
	const struct walker *walker = &context->walker;
	const struct beam_layout *layout = beam_layout_of(walker);
	struct raw_sample *sample = &walker->walk->sample;
	__u32 state = read_word(walker, process + layout->process.state);
	__u64 top = read_word(walker, process + layout->process.stack_top);
	bool is_suspended = sample->runtime_facts & BEAM_ON_DIRTY ||
	                    (sample->runtime_facts & BEAM_IN_LOOP &&
	                     position.address - layout->shared_code >= layout->places.loop_saved);

	/* Its stack has been given up. */
	if (state & BEAM_STATE_EXITING)
		return;
	sample->runtime_end = WALK_UNREADABLE;
	if (!sample->runtime_facts)
		top = position.is_on_own_stack
		              ? find_saved_top(context, position.address, registers, top)
		      : position.address ? walker->walk->sp
		                         : 0;
	if (state & BEAM_STATE_COLLECTING)
		sample->runtime_facts |= BEAM_COLLECTING;
	read_beam_range_lists(walker);
	add_beam_leaf(context, process, position, is_suspended);
	add_beam_stack(context, top);
}

static __always_inline void add_beam_frames(const struct walker *walker)
{
	struct runtime_walker context = { *walker, array_at(&runtime_memory, 0) };
	const struct beam_layout *layout = beam_layout_of(walker);
	struct raw_sample *sample = &walker->walk->sample;
	struct beam_walk *walk = beam_walk_of(walker);
	struct beam_position position = { 0 };

	/* Without a table of mappings, the layout may be half written. */
	if (!sample->table || !context.memory || !find_beam_scheduler(&context))
		return;
	__u64 process = walk->scheduler.process, registers = walk->scheduler.registers;

	read_user(walker, &walk->heap, sizeof walk->heap, process + layout->process.heap);
	if (walk->scheduler.kind == BEAM_NORMAL)
		position = find_beam_position(walker, registers);
	else
		sample->runtime_facts = BEAM_ON_DIRTY;
	if (position.address - layout->shared_code - layout->places.loop_start <
	    layout->places.loop_end - layout->places.loop_start)
		sample->runtime_facts = BEAM_IN_LOOP;
	if (!process) {
		sample->runtime_facts |= BEAM_BETWEEN_PROCESSES;
		return;
	}

	begin_runtime_frames(walker->walk);
	__u64 at = at_most(sample_word_count(sample), MAX_SAMPLE_WORDS - MAX_RUNTIME_FRAMES);

	sample->runtime_count = BEAM_HEAD_FRAMES;
	sample->runtime_end = WALK_AT_ENTRY;
	read_beam_task(walker, process);
	add_beam_process(&context, process, registers, position);
	*(struct beam_head *)&walker->walk->frames[at] = walk->head;
}
