/* The sampled objects: a slot for each, which is found by its address when it is freed. */
#pragma once

#include "bpf/runtime/runtimes.h"
#include "bpf/sample/sample.h"
#include "bpf/source/heap/shared.h"
#include "bpf/walk/spare_walks.h"

enum { SLOT_TRIES = 24, SLOT_STRIDE = 6151 };

enum { SAMPLES_TO_DOUBLE_INTERVAL = 16 };

SHARED_ARRAY(heap_objects, struct heap_object, 1);

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1); /* sized by the agent */
	__type(key, struct heap_key);
	__type(value, __u32);
} heap_slots SEC(".maps");

__u64 lost_allocations;

__noinline int release_object(__u64 heap, __u64 address, __u32 window)
{
	struct heap_key key = { address, heap };
	const __u32 *slot = bpf_map_lookup_elem(&heap_slots, &key);
	struct heap_object *object = slot ? array_at(&heap_objects, *slot) : NULL;

	if (!object || bpf_map_delete_elem(&heap_slots, &key))
		return 0;
	if (window != object->window)
		object->freed_ns = agent_time_ns();
	__sync_val_compare_and_swap(&object->state, SLOT_LIVE, SLOT_FREED);
	return 0;
}

/* Gives its number, or -1. */
__noinline int take_slot(void)
{
	__u32 slot = bpf_get_prandom_u32();

	for (int i = 0; i < SLOT_TRIES; i++, slot += SLOT_STRIDE) {
		struct heap_object *object = array_at(&heap_objects, slot % HEAP_OBJECT_SLOTS);

		if (object && __sync_val_compare_and_swap(&object->state, SLOT_EMPTY, SLOT_LIVE) ==
		                      SLOT_EMPTY)
			return (int)(slot % HEAP_OBJECT_SLOTS);
	}
	return -1;
}

/* A window may be the first that is seen of a runtime, so this has every step. */
static __always_inline bool send_allocation(__u32 slot)
{
	struct walker walker = { .walk = take_spare_walk() };

	if (!walker.walk)
		return false;
	begin_sample(&walker, bpf_get_current_task_btf(), RAW_ALLOCATION, 0);
	take_runtime_step(&walker, ALL_RUNTIMES);
	walker.walk->sample.object = slot;
	bool is_sent = send_sample(&walker, false);

	give_back_walk(walker.walk);
	return is_sent;
}

/* Gives its slot, or -1. The agent empties those that it is never told of. */
static __always_inline int keep_object(struct heap_watch *watch, const struct heap_object *news)
{
	__u32 slot = take_slot();
	struct heap_object *object = array_at(&heap_objects, slot);
	struct heap_key key = { news->address, news->heap };

	if (!object) {
		__sync_fetch_and_add(&lost_allocations, 1);
		return -1;
	}
	*object = *news;
	if (news->watch_kind == WATCH_MALLOC &&
	    bpf_map_update_elem(&heap_slots, &key, &slot, BPF_ANY))
		object->state = SLOT_FREED;
	watch->recent[__sync_fetch_and_add(&watch->sampled, 1) % RECENT_OBJECTS] = slot;
	if (watch->sampled >= watch->doubles_at && watch->interval < MAX_HEAP_INTERVAL) {
		watch->doubles_at = watch->sampled + SAMPLES_TO_DOUBLE_INTERVAL;
		watch->interval *= 2;
	}
	return (int)slot;
}

/* A part of a mapping can go alone, so the agent keeps the ranges. False if it is lost. */
__noinline int send_unmapping(__u64 heap, __u64 address, __u64 size)
{
	struct {
		struct raw_sample sample;
		struct heap_unmapping unmapping;
	} record = { .unmapping = { address, size, heap } };

	identify_task(&record.sample, bpf_get_current_task_btf(), RAW_UNMAPPING);
	return bpf_ringbuf_output(&records, &record, sizeof record, BPF_RB_NO_WAKEUP) == 0;
}
