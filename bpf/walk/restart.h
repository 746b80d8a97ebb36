/* When the agent should walk a stack again from its leaf. */
#pragma once

#include "bpf/walk/shortcuts.h"
#include "bpf/walk/tables.h"

enum {
	MAX_RESTART_DISTANCE = 16 << 10,
	/* Assembly, whose rules are those that are wrong, is at the leaf end. */
	MAX_SECOND_TRY_FRAMES = 5,
	SECOND_TRY_INTERVAL_NS = 1000000000,
	RATION_BURST = 16,

	/* Further below its top may be the stack of a fiber. */
	MAX_THREAD_STACK_USE = 1 << 20,
};

/* Puts the walk at the interrupted instruction. */
static __always_inline void begin_at_leaf(struct walk *walk)
{
	const __u64 *registers = walk->leaf.registers;
	__u64 first = walk->sample.kernel_count;

	walk->tracked[TRACKED_SPARE] = registers[REGISTER_SPARE];
	walk->tracked[TRACKED_FP] = registers[REGISTER_FP];
	walk->tracked[TRACKED_IP] = registers[REGISTER_IP];
	walk->sample.user_count = 0;
	add_user_frame(walk, &walk->frames[first], registers[REGISTER_SP],
	               is_in_system_call(&walk->leaf) ? 0 : FRAME_IS_EXACT);
}

static __always_inline bool has_failed(const struct walk *walk)
{
	enum walk_end end = walk->sample.end;

	return end == WALK_BAD_RULE || end == WALK_UNREADABLE || end == WALK_UNMAPPED ||
	       (end == WALK_MISSED && !walk->mapping.end);
}

/* Ends any walk, also one that a runtime's step has gone on with above its own code. */
static __always_inline void doubt_failed_presumption(struct walk *walk)
{
	if (walk->has_presumed && has_failed(walk)) {
		begin_at_leaf(walk);
		walk->sample.end = WALK_MISSED;
	}
}

static __always_inline bool is_off_own_stack(const struct walk *walk, bool is_main_thread)
{
	return is_main_thread ? walk->main_stack_top - walk->sp > MAX_STACK_SIZE
	                      : walk->thread_pointer - walk->sp > MAX_THREAD_STACK_USE;
}

/* One for each interval, and up to `burst` at once. */
static __always_inline bool take_ration_of(__u64 *paid_ns, __u64 now_ns, __u64 interval_ns,
                                           __u64 burst)
{
	if (*paid_ns < now_ns)
		*paid_ns = now_ns;
	if (*paid_ns - now_ns >= burst * interval_ns)
		return false;
	*paid_ns += interval_ns;
	return true;
}

/* For what may be asked for at every sample, in vain. */
static __always_inline bool take_ration(__u64 *paid_ns, __u64 now_ns, __u64 interval_ns)
{
	return take_ration_of(paid_ns, now_ns, interval_ns, RATION_BURST);
}

/* The agent may replace a rule, which a shortcut would outlive. */
static __always_inline void forget_shortcuts(const struct walker *walker)
{
	const __u64 *frames = &walker->walk->frames[walker->walk->sample.kernel_count];

	for (int i = 0; walker->shortcuts && i < MAX_SECOND_TRY_FRAMES; i++)
		shortcut_slot(walker->shortcuts, frames[i])->table = 0;
}

static __always_inline bool gets_second_try(struct walk *walk)
{
	struct raw_sample *sample = &walk->sample;
	bool is_near = sample->user_count <= MAX_SECOND_TRY_FRAMES;

	if (!has_failed(walk) || sample->end == WALK_UNREADABLE || walk->has_guessed ||
	    !walk->space.table)
		return false;
	/* An address in no known code may be in new code. On a fiber it is mostly the base. */
	if (sample->end == WALK_MISSED && (!sample->is_off_own_stack || sample->user_count == 1))
		return is_near;
	if ((is_near || sample->end == WALK_MISSED) &&
	    take_ration(&walk->second_tries_paid_ns, sample->time_ns, SECOND_TRY_INTERVAL_NS))
		return is_near;
	if (sample->end == WALK_MISSED)
		sample->end = WALK_UNMAPPED;
	return false;
}

/* Generated code that keeps no frame pointer, and seems to have no frame either. */
static __always_inline bool is_bare_generated_leaf(const struct walker *walker)
{
	struct walk *walk = walker->walk;
	const __u64 *registers = walk->leaf.registers;
	bool has_stray = walk->sample.end == WALK_UNMAPPED || walk->sample.end == WALK_MISSED;

	if (!walk->has_guessed || !has_failed(walk) || walk->sample.user_count - has_stray > 1 ||
	    walk->space.runtime)
		return false;
	__u64 caller = HAS_LINK_REGISTER ? without_signature(walk, registers[REGISTER_SPARE])
	                                 : read_word(walker, registers[REGISTER_SP]);
	bool is_in_file = find_mapping(walk, caller) && walk->mapping.module;

	/* The ration of doubts goes by these two. */
	walk->mapping.end = 0;
	walk->has_guessed = !is_in_file;
	return is_in_file;
}

static __always_inline void restart_if_useful(const struct walker *walker)
{
	struct walk *walk = walker->walk;

	if (walk->sample.end == WALK_AT_ENTRY)
		return;
	doubt_failed_presumption(walk);
	bool is_near = walk->sp - walk->leaf.registers[REGISTER_SP] < MAX_RESTART_DISTANCE;
	bool is_doubted = gets_second_try(walk) && is_near;

	if (is_doubted)
		forget_shortcuts(walker);
	/* Only from the leaf can the agent follow every register. */
	if (is_doubted || (walk->needs_other_registers && is_near) ||
	    is_bare_generated_leaf(walker)) {
		begin_at_leaf(walk);
		walk->sample.end = WALK_MISSED;
	}
}
