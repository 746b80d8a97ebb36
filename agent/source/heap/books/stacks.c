#include "agent/source/heap/books/stacks.h"

#include <xxhash.h>

HeapStacks heap_stacks_new(ModuleTable *modules)
{
	return (HeapStacks){ modules, g_hash_table_new(g_int64_hash, g_int64_equal), 0 };
}

void heap_stacks_clear(HeapStacks *stacks)
{
	g_clear_pointer(&stacks->by_key, g_hash_table_unref);
}

static uint64_t add_text(uint64_t hash, const char *text)
{
	return XXH3_64bits_withSeed(text, text ? strlen(text) : 0, hash);
}

static uint64_t key_in_thread(uint64_t origin, const TraceThread *thread)
{
	uint64_t key = add_text(mix_hash(origin, thread->tid), thread->name);

	key = add_text(add_text(add_text(key, thread->process_name), thread->unit),
	               thread->container);
	for (const char *const *label = thread->labels; label && *label; label++)
		key = add_text(key, *label);
	return key;
}

HeapStack *heap_stacks_acquire(HeapStacks *stacks, const SampleToWrite *sample)
{
	uint64_t origin = XXH3_64bits_withSeed(
		sample->frames, sample->frame_count * sizeof *sample->frames, sample->end);
	uint64_t key = key_in_thread(origin, &sample->thread);
	HeapStack *stack = g_hash_table_lookup(stacks->by_key, &key);

	if (!stack) {
		stack = g_memdup2(&(HeapStack){ .key = key, .origin = origin }, sizeof *stack);
		kept_sample_set(&stack->sample, stacks->modules, sample);
		stacks->frame_count += sample->frame_count;
		g_hash_table_add(stacks->by_key, stack);
	}
	stack->users++;
	return stack;
}

void heap_stacks_release(HeapStacks *stacks, HeapStack *stack)
{
	if (--stack->users)
		return;
	g_hash_table_remove(stacks->by_key, stack);
	stacks->frame_count -= stack->sample.frame_count;
	kept_sample_clear(&stack->sample);
	g_free(stack);
}
