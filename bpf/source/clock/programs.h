/* Samples the task that a CPU's clock has interrupted. */
#pragma once

#include "bpf/sample/sample.h"
#include "bpf/source/clock/isolated.h"

struct loss_counter losses;

/* Runs at each tick of each CPU's clock event. */
SEC("?perf_event")
int take_sample(struct bpf_perf_event_data *context)
{
	struct task_struct *task = bpf_get_current_task_btf();

	if (!is_target(task))
		return 0;
	struct walker walker = { array_at(&walks, 0), NULL, array_at(&recent_shortcuts, 0) };
	struct walk *walk = walker.walk;
	if (!walk || !walker.shortcuts)
		return 0;

	begin_sample(&walker, task, RAW_CPU, take_kernel_frames(context, walk->frames));
	if (walk->sample.runtime)
		bpf_tail_call(context, &stages, walk->sample.runtime);
	bpf_tail_call(context, &stages, LAST_STAGE);
	return 0;
}

/* The last stage. */
SEC("?perf_event")
int finish_sample(void)
{
	struct walker walker = { .walk = array_at(&walks, 0) };
	struct walk *walk = walker.walk;

	if (!walk || send_sample(&walker, false))
		return 0;
	if (!losses.first_ns)
		losses.first_ns = walk->sample.time_ns;
	losses.last_ns = walk->sample.time_ns;
	memory_fence(); /* the agent acquires the count, and then reads the times */
	__sync_fetch_and_add(&losses.samples, 1);
	return 0;
}
