#include "agent/source/crashes/last_stacks.h"

#include "common/base/clock.h"

#define LONGEST_DEATH_NS (600 * NS_PER_SECOND) /* with a dump of its core */

enum { SHELF_SIZE = 64 };
/* Apart, so that harmless faults cannot push out a death. */
enum { FAULTS, DEATHS, SHELF_COUNT };

struct LastStacks {
	ModuleTable *modules;
	LastStack shelves[SHELF_COUNT][SHELF_SIZE];
	size_t added[SHELF_COUNT];
};

LastStacks *last_stacks_new(ModuleTable *modules)
{
	LastStacks *stacks = g_new0(LastStacks, 1);

	stacks->modules = modules;
	return stacks;
}

void last_stacks_free(LastStacks *stacks)
{
	if (stacks)
		last_stacks_sweep(stacks, INT64_MAX);
	g_free(stacks);
}

void last_stacks_add(LastStacks *stacks, const struct raw_sample *header,
                     const SampleToWrite *sample)
{
	size_t shelf = header->kind == RAW_FAULT ? FAULTS : DEATHS;
	LastStack *stack = &stacks->shelves[shelf][stacks->added[shelf]++ % SHELF_SIZE];

	kept_sample_set(&stack->kept, stacks->modules, sample);
	stack->image = header->image;
	stack->time_ns = sample->time_ns;
}

const LastStack *last_stacks_choose(const LastStacks *stacks, const struct raw_sample *header,
                                    const struct crash_report *report)
{
	const LastStack *found[SHELF_COUNT] = { 0 };

	for (size_t shelf = 0; shelf < SHELF_COUNT; shelf++) {
		for (size_t i = 0; i < SHELF_SIZE; i++) {
			const LastStack *stack = &stacks->shelves[shelf][i];

			if (stack->image == header->image && stack->kept.pid == header->pid &&
			    (shelf == DEATHS || stack->time_ns == (int64_t)report->fault_ns))
				found[shelf] = stack;
		}
	}
	/* The fault's has the culprit as its leaf, where the death's has the handler above it. */
	if (!found[FAULTS] || (found[DEATHS] && found[DEATHS]->kept.end == STACK_WHOLE &&
	                       found[FAULTS]->kept.end != STACK_WHOLE))
		return found[DEATHS];
	return found[FAULTS];
}

void last_stacks_sweep(LastStacks *stacks, int64_t now_ns)
{
	for (size_t shelf = 0; shelf < SHELF_COUNT; shelf++) {
		for (size_t i = 0; i < SHELF_SIZE; i++) {
			LastStack *stack = &stacks->shelves[shelf][i];

			if (stack->image && now_ns - stack->time_ns > LONGEST_DEATH_NS) {
				kept_sample_clear(&stack->kept);
				stack->image = 0;
			}
		}
	}
}
