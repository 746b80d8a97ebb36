/* What the BPF programs need to know of arm64, but for the runtimes' steps. */
#pragma once

#include <linux/bpf.h>
#include <linux/bpf_perf_event.h>
#include <stdbool.h>

#include <bpf/bpf_helpers.h>

#include "common/arch/arm64/frameless.h"
#include "common/arch/arm64/registers.h"
#include "common/arch/return_traces.h"

enum { RED_ZONE_SIZE = 0, MAX_INSTRUCTION_SIZE = 16 };

enum { SYSCALL_FUTEX = 98, SYSCALL_RESTART = 128, SYSCALL_CLONE = 220, SYSCALL_CLONE3 = 435 };

enum { EXCEPTION_LEVEL_BITS = 0xc, IS_32_BIT = 0x10, SP_OF_32_BIT = 13, CALL_NUMBER_REGISTER = 8 };

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct thread_struct {
	struct {
		unsigned long tp_value;
	} uw;
};
#pragma clang attribute pop

/* A thread sets the register itself, and the kernel notes it here at the next context switch. */
#define THREAD_POINTER_FIELD uw.tp_value
enum { RECORD_IS_BELOW_THREAD_POINTER = 1, THREAD_POINTER_MAY_LAG = 1 };

/* How the kernel's pt_regs begins. */
struct saved_registers {
	__u64 regs[31];
	__u64 sp;
	__u64 pc;
	__u64 pstate;
	__u64 orig_x0;
	__s32 syscallno; /* -1 after any other way into the kernel */
};

struct user_state {
	struct saved_registers saved;
	__u64 registers[REGISTER_COUNT];
};

/*
 * BPF has no fence, and no acquiring load before Linux 6.15. But an exchange is fully ordered, and
 * on a word of the stack it has no other CPU to wait for.
 */
static __always_inline void memory_fence(void)
{
	volatile __u32 word = 0;

	barrier();
	__atomic_exchange_n(&word, 0, __ATOMIC_SEQ_CST);
}

static __always_inline bool interrupted_kernel(const struct bpf_perf_event_data *context)
{
	return context->regs.pstate & EXCEPTION_LEVEL_BITS;
}

/* blr, or bl */
static __always_inline bool is_call_operation(__u32 code)
{
	return (code & 0xfffffc1f) == 0xd63f0000 || code >> 26 == 0x25;
}

/* The function that the kernel has called directly from before that address, or 0. */
static __always_inline __u64 kernel_callee(__u64 return_address)
{
	__u64 call = return_address - sizeof(__u32);
	__u32 code;

	bpf_probe_read_kernel(&code, sizeof code, (void *)call);
	return code >> 26 == 0x25 ? call + ((__s64)((__u64)code << 38) >> 36) : 0;
}

/* What the interrupted kernel has in the link register, if that follows a call; else 0. */
static __always_inline __u64 kernel_link(const struct bpf_perf_event_data *context)
{
	/* The kernel's code is close together, so the bits that a signature takes are the pc's. */
	enum { SIGNATURE_WIDTH = 64 - 39 };
	__u64 pc = context->regs.pc, distance = context->regs.regs[REGISTER_LINK] - pc;
	__u64 link = pc + ((__s64)(distance << SIGNATURE_WIDTH) >> SIGNATURE_WIDTH);
	__u32 code;

	bpf_probe_read_kernel(&code, sizeof code, (void *)link - sizeof code);
	return is_call_operation(code) ? link : 0;
}

static __always_inline bool runs_native_abi(const struct user_state *user)
{
	return !(user->saved.pstate & IS_32_BIT);
}

/* The kernel has them in DWARF's order. */
static __always_inline void number_registers(struct user_state *user)
{
	__builtin_memcpy(user->registers, &user->saved, sizeof user->registers);
	if (!runs_native_abi(user))
		user->registers[REGISTER_SP] = user->saved.regs[SP_OF_32_BIT];
}

/*
 * Then the instruction pointer is past the `svc`, which may have been the function's last. The
 * number outlasts the registers that exec and the return from a signal replace.
 */
static __always_inline bool is_in_system_call(const struct user_state *user)
{
	return user->saved.syscallno >= 0 &&
	       user->saved.syscallno == (__s32)user->saved.regs[CALL_NUMBER_REGISTER];
}

/* The futex that the thread is in the kernel to wait on, or 0. A restart keeps the arguments. */
static __always_inline __u64 awaited_futex(const struct user_state *user)
{
	enum { COMMAND = 0x7f, WAIT = 0, WAIT_BITSET = 9 };
	__u64 command = user->saved.regs[1] & COMMAND;

	if (user->saved.syscallno != SYSCALL_FUTEX && user->saved.syscallno != SYSCALL_RESTART)
		return 0;
	return command == WAIT || command == WAIT_BITSET ? user->saved.orig_x0 : 0;
}

static __always_inline bool is_child_in_clone(const struct user_state *user)
{
	const __u64 *x = user->saved.regs;
	/* A tick that waited comes at the first instruction, before the child clears x29. */
	bool has_just_returned = x[8] == SYSCALL_CLONE && x[1] == user->saved.sp && x[29];

	return !x[0] && (has_just_returned || user->saved.syscallno == SYSCALL_CLONE ||
	                 user->saved.syscallno == SYSCALL_CLONE3);
}

/* A function has yet to sign it. */
static __always_inline __u64 return_address_near_entry(const bpf_user_pt_regs_t *registers,
                                                       __attribute__((unused)) __u64 sp_height)
{
	return registers->regs[REGISTER_LINK];
}

static __always_inline __u64 condition_flags(const struct user_state *user)
{
	return user->saved.pstate;
}

static __always_inline __u64 probed_flags(const bpf_user_pt_regs_t *registers)
{
	return registers->pstate;
}

static __always_inline __u64 probed_address(const bpf_user_pt_regs_t *registers)
{
	return registers->pc;
}

/* The trampoline of return probes is one breakpoint. */
enum { PUSHED_BY_CALL = 0, TRAMPOLINE_SIZE = 4 };

static __always_inline __u64 pushed_by_trampoline(__attribute__((unused)) __u64 offset)
{
	return 0;
}

static __always_inline bool trampoline_returns_to(__attribute__((unused))
                                                  const struct user_state *user,
                                                  __attribute__((unused)) __u64 offset,
                                                  __attribute__((unused)) __u64 word)
{
	return false;
}

/* Whether a thread in the kernel may have come there by the trampoline. */
static __always_inline bool may_be_in_return_handler(__attribute__((unused))
                                                     const struct user_state *user,
                                                     const struct return_traces *traces)
{
	/* A probed function has the same link register, but not just after a call. */
	return traces->link == traces->trampoline && is_call_operation(traces->code_before);
}

/* A trap leaves the instruction pointer at the breakpoint. */
static __always_inline __u64 past_breakpoint(__attribute__((unused)) const struct user_state *user,
                                             __attribute__((unused)) __u64 code)
{
	return 0;
}
