/* Everything in the BPF programs that depends on the processor. */
#pragma once

#include <linux/bpf.h>
#include <linux/bpf_perf_event.h>
#include <stdbool.h>

#include <bpf/bpf_helpers.h>

#include "common/arch/return_traces.h"
#include "common/arch/x86_64/frameless.h"
#include "common/arch/x86_64/registers.h"

enum { RED_ZONE_SIZE = 128, USER_CODE_SEGMENT_64 = 0x33, MAX_INSTRUCTION_SIZE = 16 };

enum { SYSCALL_CLONE = 56, SYSCALL_FUTEX = 202, SYSCALL_RESTART = 219, SYSCALL_CLONE3 = 435 };

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct thread_struct {
	unsigned long fsbase;
};
#pragma clang attribute pop

#define THREAD_POINTER_FIELD fsbase
enum { RECORD_IS_BELOW_THREAD_POINTER = 0, THREAD_POINTER_MAY_LAG = 0 };

struct user_state {
	struct pt_regs saved;
	__u64 registers[REGISTER_COUNT];
};

/* The processor keeps that order anyway. */
#define memory_fence() barrier()

static __always_inline bool interrupted_kernel(const struct bpf_perf_event_data *context)
{
	return (context->regs.cs & 3) == 0;
}

static __always_inline __u64 kernel_link(__attribute__((unused))
                                         const struct bpf_perf_event_data *context)
{
	return 0;
}

/* The function that the kernel has called directly from before that address, or 0. */
static __always_inline __u64 kernel_callee(__u64 return_address)
{
	struct __attribute__((packed)) {
		__u8 operation;
		__s32 distance;
	} call;

	bpf_probe_read_kernel(&call, sizeof call, (void *)(return_address - sizeof call));
	return call.operation == 0xe8 ? return_address + call.distance : 0;
}

static __always_inline void number_registers(struct user_state *user)
{
	const struct pt_regs *saved = &user->saved;
	__u64 *next = user->registers;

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
	/* The two are also equal right after `call *%rcx`, but an interrupt has no call number. */
	return user->saved.rcx == user->saved.rip && (long)user->saved.orig_rax >= 0;
}

/* The futex that the thread is in the kernel to wait on, or 0. A restart keeps the arguments. */
static __always_inline __u64 awaited_futex(const struct user_state *user)
{
	enum { COMMAND = 0x7f, WAIT = 0, WAIT_BITSET = 9 };
	__u64 call = user->saved.orig_rax, command = user->saved.rsi & COMMAND;

	if (call != SYSCALL_FUTEX && call != SYSCALL_RESTART)
		return 0;
	return command == WAIT || command == WAIT_BITSET ? user->saved.rdi : 0;
}

static __always_inline bool is_child_in_clone(const struct user_state *user)
{
	return !user->saved.rax &&
	       (user->saved.orig_rax == SYSCALL_CLONE || user->saved.orig_rax == SYSCALL_CLONE3);
}

static __always_inline __u64 return_address_near_entry(const struct pt_regs *registers,
                                                       __u64 sp_height)
{
	__u64 address;

	bpf_probe_read_user(&address, sizeof address, (void *)(registers->rsp + sp_height));
	return address;
}

static __always_inline __u64 probed_flags(const struct pt_regs *registers)
{
	return registers->eflags;
}

static __always_inline __u64 condition_flags(const struct user_state *user)
{
	return user->saved.eflags;
}

static __always_inline __u64 probed_address(const struct pt_regs *registers)
{
	return registers->rip;
}

/*
 * The trampoline of return probes is a breakpoint, or from Linux 6.11:
 * push %rax; push %rcx; push %r11; mov $N, %rax; syscall; pop %r11; pop %rcx; ret
 */
enum { PUSHED_BY_CALL = 8, TRAMPOLINE_PAST_CALL = 13, TRAMPOLINE_SIZE = 17 };

static __always_inline __u64 pushed_by_trampoline(__u64 offset)
{
	if (offset <= 2)
		return offset * 8;
	return offset <= TRAMPOLINE_PAST_CALL ? 24 : (TRAMPOLINE_SIZE - offset) * 8;
}

/* Whether the first word that it pushed has become the return address. */
static __always_inline bool trampoline_returns_to(const struct user_state *user, __u64 offset,
                                                  __u64 word)
{
	return offset >= TRAMPOLINE_PAST_CALL && word && word != user->saved.rax;
}

/* Whether a thread in the kernel may have come there by the trampoline. */
static __always_inline bool may_be_in_return_handler(const struct user_state *user,
                                                     const struct return_traces *traces)
{
	/* The handler of the system call hides its number, but has taken back what was pushed. */
	return traces->below_sp[0] == traces->trampoline ||
	       (traces->below_sp[0] == user->saved.rax && traces->below_sp[1] == user->saved.rcx);
}

/*
 * A trap leaves the instruction pointer past the breakpoint until the handler sets it back, as if a
 * push there had been done. At a function's entry, the stack's alignment tells that it has not.
 * An aligned address after that byte is a function after padding. `code` begins one byte before.
 */
static __always_inline __u64 past_breakpoint(const struct user_state *user, __u64 code)
{
	return (__u8)code == 0xcc && (long)user->saved.orig_rax < 0 &&
	       user->registers[REGISTER_IP] % 16 && user->registers[REGISTER_SP] % 16 == 8;
}
