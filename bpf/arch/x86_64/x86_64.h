/* Everything in the BPF programs that depends on the processor. */
#pragma once

#include <linux/bpf.h>
#include <linux/bpf_perf_event.h>
#include <stdbool.h>

#include <bpf/bpf_helpers.h>

#include "common/arch/x86_64/registers.h"

enum { RED_ZONE_SIZE = 128, USER_CODE_SEGMENT_64 = 0x33, MAX_INSTRUCTION_SIZE = 16 };

enum { SYSCALL_CLONE = 56, SYSCALL_FUTEX = 202, SYSCALL_RESTART = 219, SYSCALL_CLONE3 = 435 };

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct thread_struct {
	unsigned long fsbase;
};
#pragma clang attribute pop

#define THREAD_POINTER_FIELD fsbase

struct user_state {
	struct pt_regs saved;
	__u64 registers[REGISTER_COUNT];
};

static __always_inline bool interrupted_kernel(const struct bpf_perf_event_data *context)
{
	return (context->regs.cs & 3) == 0;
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

/* The machine code on both sides of the instruction pointer. */
struct code_around {
	__u8 before[4];
	__u8 next[4];
};

/* mov %rsp, %rbp, in either encoding */
static __always_inline bool sets_frame_pointer(const struct code_around *code)
{
	__u32 next = code->next[0] << 16 | code->next[1] << 8 | code->next[2];

	return next == 0x4889e5 || next == 0x488bec;
}

/* Whether this looks like the start or the end of a function. Bytes before may be an operand. */
static __always_inline bool seems_frameless(const struct code_around *code)
{
	enum { PUSH_BP = 0x55, POP_BP = 0x5d, LEAVE = 0xc9, RETURN = 0xc3, RETURN_AND_POP = 0xc2 };
	enum { CALL = 0xe8 };
	__u32 next = code->next[0] << 16 | code->next[1] << 8 | code->next[2];
	__u32 before = (__u32)code->before[0] << 24 | code->before[1] << 16 | code->before[2] << 8 |
	               code->before[3];

	return code->next[0] == PUSH_BP || code->next[0] == RETURN ||
	       code->next[0] == RETURN_AND_POP || code->before[3] == POP_BP ||
	       code->before[3] == LEAVE ||
	       next == 0x898424 || /* HotSpot probes the stack before it makes a frame */
	       (next >> 8 == 0xeb06 && code->next[3] == CALL) || /* Erlang skips a breakpoint */
	       before == 0xc949ffce; /* and counts a reduction after `leave` */
}

/* What an interrupted function that keeps a frame pointer shows of itself. */
struct leaf_view {
	struct code_around code;
	__u64 sp;
	__u64 fp;
	__u64 top;        /* the word at the stack pointer */
	bool is_compiled; /* else generated */
};

/*
 * The caller's stack pointer if the leaf has no frame now, or 0. A compiler leaves out the frame on
 * any path that needs none, and no instruction tells of that: then it `needs_call` before the
 * return address.
 */
static __always_inline __u64 frameless_cfa(const struct leaf_view *leaf, bool *needs_call)
{
	if ((leaf->is_compiled || sets_frame_pointer(&leaf->code)) && leaf->top == leaf->fp)
		return leaf->sp + 2 * sizeof(__u64);
	*needs_call = leaf->is_compiled;
	if (leaf->is_compiled ? is_aligned_as_at_entry(leaf->sp) : seems_frameless(&leaf->code))
		return leaf->sp + sizeof(__u64);
	return 0;
}

/* In words below the CFA. The call has pushed it, wherever the frame pointer is saved. */
static __always_inline __u32 return_address_depth(__attribute__((unused)) __u32 fp_depth)
{
	return 1;
}

/* Whether these eight bytes end in a direct call, or in call *(%rax,%r12,8). */
static __always_inline bool ends_in_erlang_call(__u64 code)
{
	return (code >> 24 & 0xff) == 0xe8 || code >> 32 == 0xe014ff42;
}

static __always_inline bool is_child_in_clone(const struct user_state *user)
{
	return !user->saved.rax &&
	       (user->saved.orig_rax == SYSCALL_CLONE || user->saved.orig_rax == SYSCALL_CLONE3);
}

static __always_inline void *return_address_at_entry(const struct pt_regs *registers)
{
	return (void *)registers->rsp;
}

static __always_inline __u64 probed_address(const struct pt_regs *registers)
{
	return registers->rip;
}
