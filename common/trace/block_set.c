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

void block_set_add(BlockSet *set, uint64_t run_id, uint64_t sequence)
{
	uint32_t group =
		interner_add(&set->groups, &(Group){ run_id, sequence / GROUP_SIZE }, NULL);

	g_array_set_size(set->masks, set->groups.count + 1);
	g_array_index(set->masks, uint64_t, group) |= UINT64_C(1) << sequence % GROUP_SIZE;
}

bool block_set_has(const BlockSet *set, uint64_t run_id, uint64_t sequence)
{
	uint32_t group = interner_find(&set->groups, &(Group){ run_id, sequence / GROUP_SIZE });

	return group && g_array_index(set->masks, uint64_t, group) >> sequence % GROUP_SIZE & 1;
}
