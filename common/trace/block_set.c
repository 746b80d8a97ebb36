#include "common/trace/block_set.h"

enum { GROUP_SIZE = 64 };

typedef struct {
	uint64_t run_id;
	uint64_t number;
} Group;

void block_set_init(BlockSet *set)
{
	interner_init(&set->groups, sizeof(Group));
	set->masks = g_array_new(FALSE, TRUE, sizeof(uint64_t));
}

void block_set_clear(BlockSet *set)
{
	interner_clear(&set->groups);
	g_array_unref(set->masks);
}

/* The bits of a group that lie from `first` to `last`. */
static uint64_t mask_of(uint64_t number, uint64_t first, uint64_t last)
{
	unsigned low = number == first / GROUP_SIZE ? first % GROUP_SIZE : 0;
	unsigned high = number == last / GROUP_SIZE ? last % GROUP_SIZE : GROUP_SIZE - 1;

	return UINT64_MAX << low & UINT64_MAX >> (GROUP_SIZE - 1 - high);
}

void block_set_add_all(BlockSet *set, uint64_t run_id, uint64_t first, uint64_t last)
{
	for (uint64_t number = first / GROUP_SIZE; number <= last / GROUP_SIZE; number++) {
		uint32_t group = interner_add(&set->groups, &(Group){ run_id, number }, NULL);

		g_array_set_size(set->masks, set->groups.count + 1);
		g_array_index(set->masks, uint64_t, group) |= mask_of(number, first, last);
	}
}

bool block_set_has_any(const BlockSet *set, uint64_t run_id, uint64_t first, uint64_t last)
{
	for (uint64_t number = first / GROUP_SIZE; number <= last / GROUP_SIZE; number++) {
		uint32_t group = interner_find(&set->groups, &(Group){ run_id, number });

		if (group &&
		    g_array_index(set->masks, uint64_t, group) & mask_of(number, first, last))
			return true;
	}
	return false;
}

void block_set_add(BlockSet *set, uint64_t run_id, uint64_t sequence)
{
	block_set_add_all(set, run_id, sequence, sequence);
}

bool block_set_has(const BlockSet *set, uint64_t run_id, uint64_t sequence)
{
	return block_set_has_any(set, run_id, sequence, sequence);
}
