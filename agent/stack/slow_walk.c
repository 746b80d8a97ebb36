/*
 * The invariant: the sample's registers are those of the last frame that the kernel found, and each
 * try begins again from there. A presumed frame pointer that leads nowhere is doubted, which gives
 * its page real rules, and the next try replaces all that came after the kernel's frames.
 */
#include "agent/stack/slow_walk.h"

#include "common/base/cursor.h"
#include "common/base/fd.h"

/* For each sample. What is doubted stays so, and the next sample gets further. */
enum { MAX_DOUBTS = 4 };

typedef struct {
	const SampledCode *code;
	const UserStack *stack;
	size_t presumed_count; /* the frames up to the last one whose rule was presumed */
} Walk;

const Mapping *sampled_code_find(const SampledCode *code, uint64_t address)
{
	const Mapping *mapping = address_space_find(&code->process->space, address);

	if (mapping) {
		MappedRange range = { .start = mapping->start, .end = mapping->end };
		MappedFile file = { .range = &range,
			            .tid = (pid_t)code->raw->header->tid,
			            .parent_pid = code->process->parent_pid };

		module_table_wake(code->modules, mapping->module, &file,
		                  (int64_t)code->raw->header->time_ns);
	}
	return mapping;
}

/* True if it is presumed. */
static bool rule_in(const SampledCode *code, const Mapping *mapping, uint64_t address,
                    UnwindRule *rule)
{
	bool is_open = module_is_open(mapping->module);
	bool is_presumed = is_open && rule_cache_presume(code->rules, mapping, address);

	*rule = is_open && !is_presumed ? rule_cache_get(code->rules, mapping->module,
	                                                 mapping_offset_of(mapping, address))
	                                : rule_cache_arch(code->rules)->frame_pointer_rule();
	return is_presumed;
}

bool sampled_code_rule(const SampledCode *code, uint64_t address, UnwindRule *rule)
{
	const Mapping *mapping = sampled_code_find(code, address);

	if (mapping)
		rule_in(code, mapping, address, rule);
	return mapping;
}

static bool is_code(const void *code, uint64_t address)
{
	return sampled_code_find(code, address);
}

/* Generated code has no file to read, and is given the benefit of the doubt. */
static bool is_return_address(const void *context, uint64_t address)
{
	const SampledCode *code = context;
	const Mapping *mapping = sampled_code_find(code, address);
	uint64_t before;

	if (!mapping || !module_is_open(mapping->module))
		return mapping;
	return fd_read_at(mapping->module->image->fd, &before, sizeof before,
	                  mapping_offset_of(mapping, address) - sizeof before) &&
	       rule_cache_arch(code->rules)->ends_in_call(before);
}

/* Changes the rule if the leaf has no frame at this moment. */
static void allow_for_frameless_leaf(const SampledCode *code, UnwindRule *rule)
{
	const Arch *arch = rule_cache_arch(code->rules);
	const Registers *registers = &code->raw->registers;
	const MemoryCopy *copy = &code->raw->stack.own;
	Cursor stack = cursor_over(copy->bytes, copy->size);

	cursor_seek(&stack, registers->values[arch->sp] - copy->address);
	arch->allow_for_frameless(registers, stack,
	                          &(CodeOracle){ is_code, is_return_address, code }, rule);
}

static bool find_rule(void *context, uint64_t address, UnwindRule *rule)
{
	Walk *walk = context;
	const Mapping *mapping = sampled_code_find(walk->code, address);

	if (!mapping || !rule_in(walk->code, mapping, address, rule))
		return mapping;
	if (walk->stack->count == 1)
		allow_for_frameless_leaf(walk->code, rule);
	rule->kind = RULE_CALL;
	walk->presumed_count = walk->stack->count;
	return true;
}

/* Whether the walk failed at a presumed rule, or at the address that one gave. */
static bool went_astray(const Walk *walk)
{
	const UserStack *stack = walk->stack;
	size_t good_count = stack->count - (stack->end == STACK_UNMAPPED_ADDRESS);

	return walk->presumed_count && walk->presumed_count == good_count &&
	       stack->end != STACK_TOO_DEEP;
}

void slow_walk_finish(const SampledCode *code, UserStack *stack)
{
	size_t count = stack->count;

	for (int doubts = 0; doubts <= MAX_DOUBTS; doubts++) {
		Walk walk = { code, stack, 0 };

		stack->count = count;
		user_stack_walk(rule_cache_arch(code->rules), stack, code->raw->registers,
		                &code->raw->stack, find_rule, &walk);
		if (!went_astray(&walk))
			return;
		uint64_t address =
			user_frame_lookup_address(stack->frames[walk.presumed_count - 1]);

		rule_cache_doubt(code->rules, sampled_code_find(code, address), address);
	}
}
