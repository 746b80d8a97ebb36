/* The BPF programs, their tables, and the ring that samples come out of. */
#pragma once

#include "agent/capture/cgroup_names.h"
#include "agent/process/pid_set.h"
#include "bpf/base/shared.h"
#include "common/trace/records.h"
#include "common/unwind/walk.h"

/* The arrays of bpf/base/shared.h, mapped into the agent. */
typedef struct {
	PidSet targets;
	struct kernel_space *spaces;
	struct kernel_mapping *mappings;
	struct rule_line *lines;
	struct kernel_rule *rules;
	struct cpu_mark *cpu_marks; /* for each possible CPU */
} KernelTables;

/* Valid during the call that it is passed to. */
typedef struct {
	const struct raw_sample *header;
	CgroupLabels labels;
	const __u64 *kernel_frames;
	const __u64 *user_frames;
	const __u32 *stack_pointers; /* these two if there are Python frames */
	const struct python_frame *python_frames;
	Registers registers; /* these two after WALK_MISSED only */
	StackCopy stack;
	const struct thread_times *times; /* of RAW_TIMES */
	const struct call_site *site;     /* of RAW_CALL_SITE */
} RawSample;

typedef struct {
	enum scope scope;
	bool follows_children;
	struct name_pattern name; /* processes that match it are targets at once */
	unsigned frequency;
	bool records_waits;
	unsigned max_call_sites; /* 0 if calls are not counted */
	void (*take)(void *context, const RawSample *sample);
	void *context;
} SamplerConfig;

typedef struct Sampler Sampler;

/* All that it puts into the kernel is held by descriptors, and goes when the agent does. */
Sampler *sampler_new(const SamplerConfig *config, GError **error);
void sampler_free(Sampler *sampler);

const KernelTables *sampler_tables(const Sampler *sampler);

/* How far the agent's monotonic clock is ahead of the kernel's, in a time namespace. */
int64_t sampler_clock_offset_ns(const Sampler *sampler);

/* The program for the CPUs' clock events. */
int sampler_program_fd(const Sampler *sampler);

/* Readable when samples should not wait. */
int sampler_fd(const Sampler *sampler);

/* Passes on the samples taken up to that time. */
void sampler_drain(Sampler *sampler, int64_t until_ns);

/* The samples that found no room in the ring since the last call, if there are any. */
bool sampler_take_loss(Sampler *sampler, TraceLoss *loss);

/*
 * Keeps `cpu_marks` up to date from now on, and wakes the agent when a target comes to a parked
 * CPU. Each call also finds the targets that are running already.
 */
bool sampler_mark_cpus(Sampler *sampler);

/* While it is, the kernel sends no copies of stacks, and wakes the agent only to make room. */
void sampler_set_frugal(Sampler *sampler, bool is_frugal);

/* For SCOPE_CGROUP. A cgroup's ID is the inode number of its folder. */
void sampler_set_cgroup(Sampler *sampler, uint64_t id);

/* Has the threads that have moved since the last visit, or all, report their times and waits. */
void sampler_visit_threads(Sampler *sampler, bool reports_all);

/* The next visit reads the stacks of all waiting threads, even of those that have not moved. */
void sampler_retake_waits(Sampler *sampler);

/* The program for entry probes, and the map of call_count by call_site that it fills. */
int sampler_call_program_fd(const Sampler *sampler);
int sampler_call_counts_fd(const Sampler *sampler);

/* As the kernel prints it: "name+0x12/0x80 [module]". Valid until the next call. */
const char *sampler_name_kernel_address(Sampler *sampler, uint64_t address);
