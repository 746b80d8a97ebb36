/* Counts calls at the entries of functions, by thread and caller. */
#pragma once

#include "bpf/sample/sample.h"
#include "bpf/source/calls/shared.h"
#include "common/arch/branch_condition.h"

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1); /* sized by the agent */
	__type(key, struct call_site);
	__type(value, struct call_count);
} call_counts SEC(".maps");

/* The agent has to place a caller's address while its code is still mapped. */
static __always_inline bool announce(const struct call_site *site, struct task_struct *task,
                                     __u64 callee)
{
	struct {
		struct raw_sample sample;
		__u64 frames[2];
		struct call_site site;
	} record = { .frames = { callee | FRAME_IS_EXACT, site->return_address }, .site = *site };

	describe_task(&record.sample, task, RAW_CALL_SITE, NULL);
	record.sample.user_count = 2;
	record.sample.end = WALK_AT_ENTRY;
	return bpf_ringbuf_output(&records, &record, sizeof record, BPF_RB_FORCE_WAKEUP) == 0;
}

static __always_inline int count_at(bpf_user_pt_regs_t *registers)
{
	union call_probe probe = { .cookie = bpf_get_attach_cookie(registers) };
	struct task_struct *task = bpf_get_current_task_btf();
	struct call_site site = { .thread = task->start_time + task->self_exec_id +
		                            cgroup_set_of(task),
		                  .tid = thread_id(task),
		                  .probe = probe.number };
	__u64 address = probed_address(registers);

	if (!condition_holds(probe.condition, probed_flags(registers)))
		return 0;
	site.return_address = probe.is_at_caller
	                              ? address + probe.amount
	                              : return_address_near_entry(
						registers, (__u64)probe.amount * CALL_PROBE_WORD);
	struct call_count *count = bpf_map_lookup_elem(&call_counts, &site);
	if (!count) {
		bpf_map_update_elem(&call_counts, &site, &(struct call_count){ 0 }, BPF_NOEXIST);
		count = bpf_map_lookup_elem(&call_counts, &site);
	}
	if (count && !count->is_announced && probe.number != TRIAL_PROBE)
		count->is_announced = announce(&site, task, address + probe.to_function);
	/* When the map is full, the probe's own entry keeps the callee's total exact. */
	if (!count)
		count = bpf_map_lookup_elem(&call_counts,
		                            &(struct call_site){ .probe = site.probe });
	if (count && probe.generation >= count->generation) {
		count->generation = probe.generation;
		__sync_fetch_and_add(&count->calls, 1);
	}
	return 0;
}

SEC("?uprobe")
int count_call(bpf_user_pt_regs_t *registers)
{
	return count_at(registers);
}

/* For where probes in bulk do not reach. */
SEC("?uprobe")
int count_call_singly(bpf_user_pt_regs_t *registers)
{
	return count_at(registers);
}
