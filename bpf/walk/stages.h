/*
 * A sample that interrupts its task is taken in stages, joined by tail calls: the native walk, the
 * step of the process's runtime if its program is loaded, and the sending. They run on one CPU with
 * nothing in between, and hand over through that CPU's walk. The last stage is in place before the
 * first tick, and until after the last.
 */
#pragma once

#include "bpf/walk/walk.h"

/* For the programs that run with interrupts off, so that none can disturb another. */
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct walk);
} walks SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PROG_ARRAY);
	__uint(max_entries, STAGE_COUNT);
	__type(key, __u32);
	__type(value, __u32);
} stages SEC(".maps");

/* All that a runtime's own object needs. It reads no kernel type, so loading it needs no BTF. */
#define RUNTIME_STAGE(step) \
	char LICENSE[] SEC("license") = "Dual MIT/GPL"; \
	SEC("perf_event") int step##_stage(void *context) \
	{ \
		struct walker walker = { .walk = array_at(&walks, 0) }; \
\
		if (walker.walk) \
			step(&walker); \
		bpf_tail_call(context, &stages, LAST_STAGE); \
		return 0; \
	}
