/* Everything in the BPF programs that depends on the processor. */
#pragma once

#include <linux/bpf_perf_event.h>

#include "bpf/kernel.h"
#include "bpf/shared.h"

enum { RED_ZONE_SIZE = 128, USER_CODE_SEGMENT_64 = 0x33 };

struct user_state {
	struct pt_regs saved;
	__u64 registers[REGISTER_COUNT];
};

static __always_inline bool interrupted_kernel(const struct bpf_perf_event_data *context)
{
	return (context->regs.cs & 3) == 0;
}

static __always_inline void read_user_state(struct task_struct *task, struct user_state *user)
{
	const struct pt_regs *saved = &user->saved;
	__u64 *next = user->registers;

	bpf_probe_read_kernel(&user->saved, sizeof user->saved, (void *)bpf_task_pt_regs(task));
	*next++ = saved->rax;
	*next++ = saved->rdx;
	*next++ = saved->rcx;
	*next++ = saved->rbx;
	*next++ = saved->rsi;
	*next++ = saved->rdi;
	*next++ = saved->rbp;
	*next++ = saved->rsp;
	*next++ = saved->r8;
	*next++ = saved->r9;
	*next++ = saved->r10;
	*next++ = saved->r11;
	*next++ = saved->r12;
	*next++ = saved->r13;
	*next++ = saved->r14;
	*next++ = saved->r15;
	*next = saved->rip;
}

static __always_inline bool runs_native_abi(const struct user_state *user)
{
	return (__u16)user->saved.cs == USER_CODE_SEGMENT_64;
}

/* Then the instruction pointer is past the `syscall`, which may have been the function's last. */
static __always_inline bool is_in_system_call(const struct user_state *user)
{
	return user->saved.rcx == user->saved.rip;
}

/* Thread libraries put a thread's control block right above its stack. */
static __always_inline __u64 thread_pointer(const struct task_struct *task)
{
	return task->thread.fsbase;
}

static __always_inline void *return_address_at_entry(const struct pt_regs *registers)
{
	return (void *)registers->rsp;
}

static __always_inline __u64 probed_address(const struct pt_regs *registers)
{
	return registers->rip;
}
