/* A task's user registers, and what they say of it. */
#pragma once

#include "bpf/base/kernel.h"

/* The kernel runs a probed instruction from a copy, on a page of its own. */
static __always_inline __u64 address_in_program(struct task_struct *task, __u64 address)
{
	if (!bpf_core_field_exists(task->utask) || !task->utask)
		return address;
	struct uprobe_task *probe = task->utask;
	__u64 progress = address - probe->xol_vaddr;

	return progress < MAX_INSTRUCTION_SIZE && probe->active_uprobe ? probe->vaddr + progress
	                                                               : address;
}

static __always_inline void read_user_state(struct task_struct *task, struct user_state *user)
{
	bpf_probe_read_kernel(&user->saved, sizeof user->saved, (void *)bpf_task_pt_regs(task));
	number_registers(user);
	user->registers[REGISTER_IP] = address_in_program(task, user->registers[REGISTER_IP]);
}

/* It is still in clone, but on a new stack, which holds no return address. */
static __always_inline bool is_being_born(const struct task_struct *task,
                                          const struct user_state *user)
{
	return task->pid != task->tgid && is_child_in_clone(user);
}

/* Thread libraries put a thread's control block right above its stack. */
static __always_inline __u64 thread_pointer(const struct task_struct *task)
{
	return task->thread.THREAD_POINTER_FIELD;
}
