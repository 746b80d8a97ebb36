/*
 * A sample carries a number for the cgroups that its task is in at that moment. Their names go
 * to the agent once, ahead of the first such sample. So they are right for a process that has
 * just been moved, for a cgroup that is gone when the agent looks, and in any cgroup namespace.
 */
#pragma once

#include "bpf/sample/output.h"

enum { MAX_HIERARCHIES = 20, ANNOUNCED_SLOTS = 4093, MEMO_LIFE_NS = 100000000 };

/* The numbers whose names the agent has. It clears this when it is about to forget some. */
__u64 announced_cgroups[ANNOUNCED_SLOTS];

/* Over a task's cgroups: one with version 2 alone, and one more for each hierarchy of version 1. */
struct link_walk {
	struct list_head *head;
	struct list_head *at;
};

static __always_inline struct link_walk first_link(__u64 set)
{
	struct list_head *head = (void *)set + bpf_core_field_offset(struct css_set, cgrp_links);

	return (struct link_walk){ head, head };
}

static __always_inline struct cgroup *next_cgroup(struct link_walk *walk)
{
	struct list_head *from = walk->at, *at = BPF_PROBE_READ(from, next);

	walk->at = at;
	if (!at || at == walk->head)
		return NULL;
	struct cgrp_cset_link *link =
		(void *)at - bpf_core_field_offset(struct cgrp_cset_link, cgrp_link);
	return BPF_CORE_READ(link, cgrp);
}

static __always_inline __u64 *slot_of(__u64 number)
{
	return &announced_cgroups[at_most(number % ANNOUNCED_SLOTS, ANNOUNCED_SLOTS - 1)];
}

/* These functions are global, so that the verifier goes through each only once. */
__noinline int announce_path(__u64 cgroup_address, __u64 number, int is_of_controller)
{
	struct cgroup *cgroup = (void *)cgroup_address;
	__u32 depth = at_most(BPF_CORE_READ(cgroup, level), MAX_CGROUP_NAMES);
	const __u32 names_offset = sizeof(struct raw_sample) + sizeof(struct cgroup_path);
	struct bpf_dynptr record;

	if (!depth)
		return true;
	bpf_ringbuf_reserve_dynptr(&records, names_offset + depth * CGROUP_NAME_SIZE, 0, &record);
	struct raw_sample *header = bpf_dynptr_data(&record, 0, names_offset);
	if (!header) {
		bpf_ringbuf_discard_dynptr(&record, BPF_RB_NO_WAKEUP);
		return false;
	}
	*header = (struct raw_sample){ .cgroups = number, .kind = RAW_CGROUP };
	*(struct cgroup_path *)(header + 1) = (struct cgroup_path){ depth, is_of_controller };
#pragma nounroll
	for (__u32 i = 0; i < MAX_CGROUP_NAMES; i++) {
		char *name = bpf_dynptr_data(&record, names_offset + i * CGROUP_NAME_SIZE,
		                             CGROUP_NAME_SIZE);

		if (!name)
			break;
		bpf_probe_read_kernel_str(name, CGROUP_NAME_SIZE, BPF_CORE_READ(cgroup, kn, name));
		cgroup = BPF_CORE_READ(cgroup, self.parent, cgroup);
	}
	bpf_ringbuf_submit_dynptr(&record, BPF_RB_NO_WAKEUP);
	return true;
}

struct announcement {
	struct link_walk links;
	__u64 number;
	struct cgroup *deepest;
	bool has_failed;
};

/* Version 1's controllers mostly repeat each other, so the deepest stands for them all. */
static long announce_next(__attribute__((unused)) __u32 round, struct announcement *state)
{
	struct cgroup *cgroup = next_cgroup(&state->links), *deepest = state->deepest;

	if (!cgroup)
		return WALK_STOP;
	struct cgroup_root *root = BPF_CORE_READ(cgroup, root);
	if (!BPF_CORE_READ(root, hierarchy_id) || !BPF_CORE_READ(root, subsys_mask))
		state->has_failed = !announce_path((__u64)cgroup, state->number, false);
	else if (BPF_CORE_READ(cgroup, level) > BPF_CORE_READ(deepest, level))
		state->deepest = cgroup;
	return state->has_failed ? WALK_STOP : WALK_ON;
}

__noinline int announce_cgroups(__u64 set, __u64 number)
{
	struct announcement state = { first_link(set), .number = number };

	bpf_loop(MAX_HIERARCHIES, announce_next, &state, 0);
	return !state.has_failed && announce_path((__u64)state.deepest, number, true);
}

/* The kernel never gives a serial number twice, and a root has 0. */
__noinline __u64 number_cgroups(__u64 set)
{
	struct link_walk walk = first_link(set);
	__u64 number = 0;

#pragma nounroll
	for (int i = 0; i < MAX_HIERARCHIES; i++) {
		struct cgroup *cgroup = next_cgroup(&walk);

		if (!cgroup)
			break;
		number = number * 0x9e3779b97f4a7c15ULL + BPF_CORE_READ(cgroup, self.serial_nr);
	}
	__u64 *slot = slot_of(number);
	if (number && *slot != number && announce_cgroups(set, number))
		*slot = number;
	return number;
}

static __always_inline __u64 cgroup_set_of(struct task_struct *task)
{
	return (__u64)BPF_CORE_READ(task, cgroups);
}

/*
 * A dozen hierarchies take a microsecond to go through. A task that moves gets another set, but the
 * address of a freed one can come again, so a memo is of one process and does not last.
 */
static __always_inline __u64 recall_cgroups(struct cgroup_memo *memo,
                                            const struct raw_sample *sample, __u64 set)
{
	if (memo->set != set || memo->image != sample->image || sample->time_ns > memo->until_ns ||
	    (memo->number && *slot_of(memo->number) != memo->number))
		*memo = (struct cgroup_memo){ sample->image, set, sample->time_ns + MEMO_LIFE_NS,
			                      number_cgroups(set) };
	return memo->number;
}
