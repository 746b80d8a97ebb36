#include "agent/stack/stack_builder.h"

#include "agent/stack/deep_stack.h"
#include "agent/stack/slow_walk.h"
#include "agent/stack/tail_calls.h"

enum { MAX_WALKS = 4 };

struct StackBuilder {
	StackBuilderConfig config;
	SampledCode code;
	UserStack user;
	Registers registers; /* of its last frame. None is known unless the agent found that */
	FrameKey keys[MAX_KERNEL_FRAMES + MAX_MIXED_KEYS];
};

StackBuilder *stack_builder_new(const StackBuilderConfig *config)
{
	StackBuilder *builder = g_new0(StackBuilder, 1);

	builder->config = *config;
	return builder;
}

void stack_builder_free(StackBuilder *builder)
{
	g_free(builder);
}

static uint64_t last_address(const UserStack *stack)
{
	return user_frame_lookup_address(stack->frames[stack->count - 1]);
}

static void take_kernel_walk(UserStack *stack, const RawSample *raw)
{
	static const StackEnd ends[] = {
		[WALK_AT_ENTRY] = STACK_WHOLE,
		[WALK_NO_USER_PART] = STACK_NO_USER_PART,
		[WALK_TOO_DEEP] = STACK_TOO_DEEP,
		[WALK_BAD_RULE] = STACK_BAD_UNWIND_INFO,
		[WALK_UNREADABLE] = STACK_UNREADABLE,
		[WALK_FOREIGN_ABI] = STACK_FOREIGN_ABI,
		[WALK_MISSED] = STACK_AGENT_BEHIND,
		[WALK_MISSED_NO_ROOM] = STACK_AGENT_BEHIND,
		[WALK_MISSED_NO_BUDGET] = STACK_OVER_BUDGET,
		[WALK_UNMAPPED] = STACK_UNMAPPED_ADDRESS,
		[WALK_AT_OTHER_STACK] = STACK_OTHER_STACK,
		[WALK_AT_RUNTIME_CODE] = STACK_NO_UNWIND_INFO,
	};

	stack->end = ends[raw->header->end];
	stack->count = 0;
	for (size_t i = 0; i < raw->header->user_count; i++)
		user_stack_add(stack, raw->user_frames[i] & ~FRAME_IS_EXACT,
		               raw->user_frames[i] & FRAME_IS_EXACT,
		               raw->header->stack_pointer_words ? raw->stack_pointers[i] : 0);
}

/* True if a frame in memory that has no file proves to be in a file's code. */
static bool examine_frames(const StackBuilder *builder)
{
	const UserStack *stack = &builder->user;
	const Process *process = builder->code.process;
	/* A new mapping stays unexamined, but one look will do for all of its frames. */
	uint64_t tried = 0;
	bool found = false;

	for (size_t i = 0; builder->config.processes && i < stack->count; i++) {
		uint64_t address = user_frame_lookup_address(stack->frames[i]);
		const Mapping *mapping = address_space_find(&process->space, address);

		if (!mapping || !mapping->is_unexamined || mapping->start == tried)
			continue;
		tried = mapping->start;
		found |= process_table_examine(builder->config.processes, process->pid, address);
	}
	return found;
}

/* Drops what the kernel derived from the rules of code that was no longer there. */
static void cut_at_replaced_code(StackBuilder *builder)
{
	const struct raw_sample *header = builder->code.raw->header;
	UserStack *stack = &builder->user;

	if (!header->table || (int64_t)header->time_ns > builder->code.process->stale_until_ns)
		return;
	examine_frames(builder);
	for (size_t i = 0; i + 1 < stack->count; i++) {
		const Mapping *mapping = sampled_code_find(
			&builder->code, user_frame_lookup_address(stack->frames[i]));

		if (mapping && mapping->replaced_other_code) {
			stack->count = i + 1;
			stack->end = STACK_CODE_REPLACED;
		}
	}
}

/* The walk can have reached a module whose tables are unread, and naming that frame would read
 * them. */
static void cut_for_budget(StackBuilder *builder)
{
	UserStack *stack = &builder->user;
	const Mapping *last =
		address_space_find(&builder->code.process->space, last_address(stack));

	stack->count -= !last || (last->module->image && !last->module->unwind);
	stack->end = STACK_OVER_BUDGET;
}

static void cut_at_unread_code(StackBuilder *builder)
{
	const Process *process = builder->code.process;
	UserStack *stack = &builder->user;

	for (size_t i = 0; process->has_unread_code && i < stack->count; i++) {
		const Mapping *mapping = address_space_find(
			&process->space, user_frame_lookup_address(stack->frames[i]));

		if (mapping && module_is_unread(mapping->module)) {
			stack->count = i;
			stack->end = STACK_OVER_BUDGET;
		}
	}
}

static void walk_on(void *context, const Registers *registers)
{
	StackBuilder *builder = context;
	RawSample raw = *builder->code.raw;
	SampledCode code = builder->code;

	raw.registers = *registers;
	code.raw = &raw;
	builder->registers = slow_walk_finish(&code, &builder->user);
}

/* Finishes the walk if the stack came along, and teaches the kernel what it lacked. */
static void finish_walk(StackBuilder *builder, const RawSample *raw)
{
	UnwindRule rule;

	mapping_tables_publish(builder->config.mapping_tables, builder->code.process,
	                       (int64_t)raw->header->time_ns);
	if (raw->header->end != WALK_MISSED) {
		sampled_code_rule(&builder->code, last_address(&builder->user), &rule);
		return;
	}
	walk_on(builder, &raw->registers);
	runtime_set_cross_stacks(
		builder->config.runtimes,
		&(SlowStack){ raw, builder->code.process, &builder->user, walk_on, builder });
}

/* A walk only guesses its way through unexamined code, so what is found there calls for another. */
static void resolve_miss(StackBuilder *builder, const RawSample *raw)
{
	size_t count = builder->user.count;

	examine_frames(builder);
	finish_walk(builder, raw);
	for (int tries = 0; tries < MAX_WALKS && examine_frames(builder); tries++) {
		builder->user.count = count;
		finish_walk(builder, raw);
	}
}

/* A walk that fails in code with no rules was only guessing, and that is the reason to give. */
static void explain_failure(StackBuilder *builder)
{
	UserStack *stack = &builder->user;
	UnwindRule rule;

	if (stack->end == STACK_UNMAPPED_ADDRESS && stack->count > 1)
		stack->count--;
	if (!sampled_code_rule(&builder->code, last_address(stack), &rule))
		return;
	const Mapping *mapping = sampled_code_find(&builder->code, last_address(stack));
	HostModule *module = mapping->module;
	uint64_t address, start, end;

	if (module->kind == MODULE_FILE && !module_is_open(module))
		stack->end = STACK_MODULE_UNREADABLE;
	else if (rule.kind == RULE_FRAME_POINTER ||
	         (rule.kind == RULE_UNUSABLE &&
	          module_address_of(module, mapping_offset_of(mapping, last_address(stack)),
	                            &address) &&
	          !unwind_table_function(module_unwind_table(module), address, &start, &end)))
		stack->end = STACK_NO_UNWIND_INFO;
}

static FrameKey user_frame_key(const StackBuilder *builder, size_t index)
{
	UserFrame frame = builder->user.frames[index];
	const Mapping *mapping =
		sampled_code_find(&builder->code, user_frame_lookup_address(frame));

	if (!mapping)
		return user_frame_is_gap(frame) ? frame_names_gap_key(builder->config.names)
		                                : frame_names_unknown_key(builder->config.names);
	if (mapping->module->kind == MODULE_JIT)
		return (FrameKey){ mapping->module->id, TRACE_FRAME_JIT,
			           user_frame_lookup_address(frame) };
	return (FrameKey){ mapping->module->id,
		           frame.is_exact ? TRACE_FRAME_EXACT : TRACE_FRAME_RETURN,
		           mapping_offset_of(mapping, frame.address) };
}

static FrameKey *add_kernel_frames(const StackBuilder *builder, const RawSample *raw,
                                   const StackUse *use, FrameKey *next)
{
	FrameNames *names = builder->config.names;
	const __u64 *frames = raw->kernel_frames;
	size_t i = 0, count = raw->header->kernel_count;

	while (!use->is_interrupt && i < count && frame_names_is_tracing(names, frames[i]))
		i++;
	if (use->is_interrupt && count)
		*next++ = frame_names_kernel_key(names, frames[i++]);
	if (use->is_interrupt && count > 1 && !(frames[count - 1] & KERNEL_FRAME_IS_SURE)) {
		uint64_t call = (frames[--count] | KERNEL_FRAME_IS_SURE) - 1;

		if (frame_names_is_in_other_function(names, frames[0], call))
			*next++ = frame_names_kernel_key(names, call);
	}
	/* A return address is past its call, which can be its function's last instruction. */
	for (; i < count; i++)
		*next++ = frame_names_kernel_key(names, frames[i] - 1);
	return next;
}

void stack_builder_build(StackBuilder *builder, const RawSample *raw, const Process *process,
                         const StackUse *use, bool is_frugal, SampleToWrite *sample)
{
	UserStack *stack = &builder->user;
	FrameKey *next = builder->keys;

	builder->code =
		(SampledCode){ builder->config.modules, builder->config.rules, process, raw };
	take_kernel_walk(stack, raw);
	builder->registers.known = 0;
	if (!process) {
		sample->frames = builder->keys;
		sample->frame_count = add_kernel_frames(builder, raw, use, next) - builder->keys;
		sample->end = stack->count ? STACK_OVER_BUDGET : stack->end;
		return;
	}
	cut_at_replaced_code(builder);
	sample->unwound_in_kernel = stack->end == STACK_WHOLE || stack->end == STACK_TOO_DEEP;
	if (stack->end == STACK_OVER_BUDGET || (is_frugal && stack->end == STACK_AGENT_BEHIND))
		cut_for_budget(builder);
	else if (!is_frugal &&
	         (stack->end == STACK_AGENT_BEHIND || stack->end == STACK_UNMAPPED_ADDRESS))
		resolve_miss(builder, raw);
	cut_at_unread_code(builder);
	if (stack->end != STACK_WHOLE)
		slow_walk_find_base(&builder->code, stack,
		                    builder->registers.known ? &builder->registers : NULL);
	if (stack->end == STACK_BAD_UNWIND_INFO || stack->end == STACK_UNREADABLE ||
	    stack->end == STACK_COPY_TOO_SHORT || stack->end == STACK_UNMAPPED_ADDRESS)
		explain_failure(builder);
	deep_stack_shorten(stack, raw->header->user_count);

	next = add_kernel_frames(builder, raw, use, next);
	for (size_t i = 0; i < stack->count; i++)
		next[i] = user_frame_key(builder, i);

	MixedStack mixed = { .raw = raw,
		             .process = process,
		             .native = stack,
		             .registers = builder->registers.known ? &builder->registers : NULL,
		             .is_kept = use->is_kept,
		             .keys = next,
		             .key_count = stack->count,
		             .end = stack->end,
		             .gap_key = frame_names_gap_key(builder->config.names),
		             .thread_name = sample->thread.name };

	runtime_set_take_stack(builder->config.runtimes, &mixed);
	deep_stack_join_gaps(&mixed);
	if (use->restores_tail_calls && !is_frugal)
		tail_calls_restore(builder->config.modules, &mixed);
	if (mixed.wants_attach && !is_frugal) {
		mapping_tables_withdraw(builder->config.mapping_tables, process->pid);
		mapping_tables_publish(builder->config.mapping_tables, process,
		                       (int64_t)raw->header->time_ns);
	}
	sample->thread.is_named_by_runtime = mixed.thread_name != sample->thread.name;
	sample->thread.name = mixed.thread_name;
	sample->thread.labels = mixed.labels;
	sample->unwound_in_kernel |= mixed.end == STACK_WHOLE && raw->header->end != WALK_MISSED;
	sample->frames = builder->keys;
	sample->frame_count = next - builder->keys + mixed.key_count;
	sample->end = mixed.end;
}
