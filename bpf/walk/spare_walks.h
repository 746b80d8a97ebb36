/*
 * Walks for the programs that can be interrupted or preempted, or that interrupt others. A walk
 * belongs to whoever has set its flag.
 */
#pragma once

#include "bpf/walk/walk.h"

struct spare_walk {
	struct walk walk;
	__u64 is_taken;
};

/* No memory is spent on it unless a source that is on has `takes_spare_walks`. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct spare_walk);
} spare_walks SEC(".maps");

/* NULL if all of this CPU's are taken. */
static __always_inline struct walk *take_spare_walk(void)
{
	__u32 first = bpf_get_smp_processor_id() * SPARE_WALKS_A_CPU;

#pragma unroll
	for (__u32 i = 0; i < SPARE_WALKS_A_CPU; i++) {
		struct spare_walk *spare = array_at(&spare_walks, first + i);

		if (spare && !__sync_lock_test_and_set(&spare->is_taken, 1))
			return &spare->walk;
	}
	return NULL;
}

static __always_inline void give_back_walk(struct walk *walk)
{
	__sync_lock_test_and_set(&((struct spare_walk *)walk)->is_taken, 0);
}
