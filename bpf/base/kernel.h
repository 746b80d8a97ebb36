/* The few kernel types that the programs use. libbpf finds the fields in the kernel's BTF. */
#pragma once

#include <linux/bpf.h>
#include <stdbool.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "bpf/arch/arch.h"

#define PF_EXITING 0x00000004
#define PF_FORKNOEXEC 0x00000040
#define PF_SIGNALED 0x00000400
#define PF_KTHREAD 0x00200000
#define TASK_UNINTERRUPTIBLE 0x2
#define TASK_WAKING 0x200
#define TASK_NOLOAD 0x400

/* These two are the same in every kernel. */
struct list_head {
	struct list_head *next;
};

struct bpf_iter__task {
	void *meta;
	struct task_struct *task;
};

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct upid {
	int nr;
	void *ns;
};

struct pid {
	unsigned int level;
	struct upid numbers[1];
};

struct xol_area {
	unsigned long vaddr;
};

struct uprobes_state {
	struct xol_area *xol_area;
};

struct mm_struct {
	struct uprobes_state uprobes_state;
	unsigned long task_size;
	unsigned long start_code;
	unsigned long start_stack;
};

struct kernfs_node {
	__u64 id;
	const char *name;
};

struct cgroup_subsys_state {
	struct cgroup *cgroup;
	struct cgroup_subsys_state *parent;
	__u64 serial_nr;
};

struct cgroup_root {
	unsigned int subsys_mask;
	int hierarchy_id;
};

struct cgroup {
	struct cgroup_subsys_state self;
	struct kernfs_node *kn;
	struct cgroup_root *root;
	int level;
};

struct cgrp_cset_link {
	struct cgroup *cgrp;
	struct list_head cgrp_link;
};

struct css_set {
	struct cgroup *dfl_cgrp;
	struct list_head cgrp_links;
};

struct rq {
	__u64 clock;
	__u64 clock_task;
};

struct cfs_rq {
	struct rq *rq;
	int throttle_count;
};

struct sched_entity {
	struct cfs_rq *cfs_rq;
	__u64 exec_start;
	__u64 sum_exec_runtime;
};

struct sched_info {
	unsigned long long run_delay;
};

struct task_io_accounting {
	__u64 syscr;
	__u64 syscw;
};

struct return_instance {
	unsigned long stack;
	unsigned long orig_ret_vaddr;
	struct return_instance *next;
};

struct uprobe_task {
	struct return_instance *return_instances;
	void *active_uprobe;
	unsigned long vaddr;
	unsigned long xol_vaddr;
};

struct timespec64 {
	__s64 tv_sec;
	long tv_nsec;
};

struct timens_offsets {
	struct timespec64 monotonic;
};

struct time_namespace {
	struct timens_offsets offsets;
};

struct nsproxy {
	struct time_namespace *time_ns;
};

struct thread_info {
	__u32 cpu;
};

struct signal_struct {
	int nr_threads;
	struct {
		int counter;
	} live;
	int group_exit_code;
	struct mm_struct *oom_mm;
};

struct task_struct {
	struct signal_struct *signal;
	struct thread_info thread_info;
	struct nsproxy *nsproxy;
	struct uprobe_task *utask;
	unsigned int __state; /* NOLINT(bugprone-reserved-identifier): the kernel's name */
	int on_cpu;
	bool throttled;
	unsigned long nvcsw;
	unsigned long nivcsw;
	unsigned long min_flt;
	struct task_io_accounting ioac;
	struct sched_entity se;
	struct sched_info sched_info;
	struct css_set *cgroups;
	unsigned int flags;
	int pid;
	int tgid;
	struct mm_struct *mm;
	struct task_struct *group_leader;
	struct pid *thread_pid;
	__u64 start_time;
	__u64 self_exec_id;
	int exit_code;
	struct {
		unsigned long sig[1];
	} blocked;
	unsigned long sas_ss_sp;
	unsigned long sas_ss_size;
	char comm[16];
	struct thread_struct thread;
};

/* Where the CPU was until 5.16. A vendor's kernel can have later BPF and this. */
struct task_struct___own_cpu { /* NOLINT(bugprone-reserved-identifier): libbpf's way */
	unsigned int cpu;
};

#pragma clang attribute pop

static __always_inline __u32 cpu_of(struct task_struct *task)
{
	if (bpf_core_field_exists(task->thread_info.cpu))
		return task->thread_info.cpu;
	return ((struct task_struct___own_cpu *)task)->cpu;
}

static __always_inline bool is_on_cpu(struct task_struct *task)
{
	return BPF_CORE_READ_BITFIELD_PROBED(task, on_cpu);
}

static __always_inline __u64 count_switches(const struct task_struct *task)
{
	return *(const volatile unsigned long *)&task->nvcsw +
	       *(const volatile unsigned long *)&task->nivcsw;
}

#define SHARED_ARRAY(name, value_type, entries) \
	struct { \
		__uint(type, BPF_MAP_TYPE_ARRAY); \
		__uint(map_flags, BPF_F_MMAPABLE); \
		__uint(max_entries, entries); \
		__type(key, __u32); \
		__type(value, value_type); \
	} name SEC(".maps")

/* In C, the compiler may test one copy and use another, which the verifier cannot follow. */
#define at_most(value, limit) \
	({ \
		__u64 bounded = (value); \
		__asm__("if %0 <= %1 goto +1; %0 = %1" : "+r"(bounded) : "i"(limit)); \
		bounded; \
	})

static __always_inline void *array_at(void *array, __u32 index)
{
	return bpf_map_lookup_elem(array, &index);
}
