/* Which tasks are sampled, and their IDs as the agent sees them. */
#pragma once

#include "bpf/base/kernel.h"
#include "bpf/base/shared.h"

enum { MAX_CGROUP_DEPTH = 32 };

const volatile enum scope scope;
const volatile bool follows_children;
const volatile struct name_pattern name_pattern;

unsigned int agent_namespace_level;
void *agent_namespace;
int agent_tgid;
/* Of its time namespace. Every time that it gets is by its own clock. */
__s64 agent_clock_offset_ns;
__u64 target_cgroup_id;

/* A bit for each PID. Every fork rewrites the child's, so a reused PID is never mistaken. */
SHARED_ARRAY(targets, __u64, PID_LIMIT / 64);

static __always_inline __u64 agent_time_ns(void)
{
	return bpf_ktime_get_ns() + agent_clock_offset_ns;
}

/* Shifted, so that numbers[0] is that of the agent's namespace. */
static __always_inline struct pid *at_agent_level(struct pid *pid)
{
	return (void *)pid + agent_namespace_level * bpf_core_field_size(pid->numbers[0]);
}

/* 0 for a task outside the agent's PID namespace. */
static __always_inline __u32 id_in_namespace(struct task_struct *task)
{
	struct pid *pid = BPF_CORE_READ(task, thread_pid);

	if (BPF_CORE_READ(pid, level) < agent_namespace_level)
		return 0;
	pid = at_agent_level(pid);
	if (BPF_CORE_READ(pid, numbers[0].ns) != agent_namespace)
		return 0;
	return BPF_CORE_READ(pid, numbers[0].nr);
}

static __always_inline __u32 thread_id(struct task_struct *task)
{
	return agent_namespace_level ? id_in_namespace(task) : (__u32)task->pid;
}

static __always_inline __u32 process_id(struct task_struct *task)
{
	return agent_namespace_level ? id_in_namespace(task->group_leader) : (__u32)task->tgid;
}

static __always_inline bool is_listed(__u32 pid)
{
	const __u64 *word = array_at(&targets, pid / 64);

	return word && *word >> pid % 64 & 1;
}

static __always_inline bool is_in_cgroup(struct task_struct *task)
{
	struct cgroup_subsys_state *level = &task->cgroups->dfl_cgrp->self;

	for (int depth = 0; level && depth < MAX_CGROUP_DEPTH; depth++, level = level->parent)
		if (level->cgroup->kn->id == target_cgroup_id)
			return true;
	return false;
}

static __always_inline bool has_wanted_name(struct task_struct *task)
{
	__u8 name[TASK_NAME_SIZE];
	__u32 state = 1;

	if (!name_pattern.end || task->tgid == agent_tgid)
		return false;
	__builtin_memcpy(name, task->group_leader->comm, sizeof name);
	for (int i = 0; i < TASK_NAME_SIZE - 1; i++) {
		/* No branches, which would each double the verifier's work. */
		__u32 in_name = -((name[i] + 0xffU) >> 8);
		__u32 next =
			(state & name_pattern.steps[name[i]]) << 1 | (state & name_pattern.stars);

		barrier_var(in_name);
		state = (next & in_name) | (state & ~in_name);
		name[i + 1] &= in_name;
	}
	return state & name_pattern.end;
}

static __always_inline bool is_target(struct task_struct *task)
{
	__u32 pid = process_id(task);

	if (scope == SCOPE_CGROUP)
		return pid && is_in_cgroup(task);
	return pid && (scope == SCOPE_ALL || is_listed(pid) || has_wanted_name(task));
}

static __always_inline __s64 clock_offset_ns(struct task_struct *task)
{
	if (!bpf_core_field_exists(struct time_namespace, offsets))
		return 0;
	struct time_namespace *space = BPF_CORE_READ(task, nsproxy, time_ns);

	return BPF_CORE_READ(space, offsets.monotonic.tv_sec) * 1000000000 +
	       BPF_CORE_READ(space, offsets.monotonic.tv_nsec);
}

/* The agent runs this once, in its own context. */
SEC("syscall")
int locate_agent(void)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct pid *pid = BPF_CORE_READ(task, thread_pid);

	agent_tgid = task->tgid;
	agent_clock_offset_ns = clock_offset_ns(task);
	agent_namespace_level = BPF_CORE_READ(pid, level);
	pid = at_agent_level(pid);
	agent_namespace = BPF_CORE_READ(pid, numbers[0].ns);
	return 0;
}

SEC("tp_btf/sched_process_fork")
int follow_fork(const __u64 *arguments)
{
	struct task_struct *parent = (void *)arguments[0], *child = (void *)arguments[1];

	if (child->pid != child->tgid)
		return 0;
	__u32 pid = process_id(child);
	__u64 *word = array_at(&targets, pid / 64), bit = 1ULL << pid % 64;
	if (!pid || !word)
		return 0;
	if (follows_children && is_target(scope == SCOPE_CGROUP ? child : parent))
		__sync_fetch_and_or(word, bit);
	else if (*word & bit)
		__sync_fetch_and_and(word, ~bit);
	return 0;
}
