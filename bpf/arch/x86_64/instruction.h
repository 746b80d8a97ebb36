/* Decodes one instruction, as far as its size and what it does to the stack. */
#pragma once

#include "bpf/arch/x86_64/x86_64.h"
#include "common/arch/instruction.h"

enum { OPCODE_MAP_0F = 1, OPCODE_MAP_0F3A = 3, REX_W = 8, REX_R = 4, REX_B = 1 };

static __always_inline bool is_between(__u32 value, __u32 first, __u32 last)
{
	return value - first <= last - first;
}

static __always_inline __u32 code_byte(const struct instruction *it, __u32 at)
{
	return it->code[at % sizeof it->code];
}

static __always_inline __s32 code_number(const struct instruction *it, __u32 at, __u32 size)
{
	__u32 number = code_byte(it, at) | code_byte(it, at + 1) << 8 |
	               code_byte(it, at + 2) << 16 | code_byte(it, at + 3) << 24;

	return size == 1 ? (__s8)number : (__s32)number;
}

/* Leaves `size` at the byte after the opcode. */
static __always_inline void decode_opcode(struct instruction *it)
{
	__u32 at = it->code[0] >> 4 == 4, first = code_byte(it, at), second = code_byte(it, at + 1);

	it->extension = at ? it->code[0] : 0;
	it->map = 0;
	if (first == 0x0f) {
		it->map = second == 0x38 ? 2 : second == 0x3a ? OPCODE_MAP_0F3A : OPCODE_MAP_0F;
		at += it->map == OPCODE_MAP_0F ? 1 : 2;
	} else if (first == 0xc5) {
		it->map = OPCODE_MAP_0F;
		at += 2;
	} else if (first == 0xc4 || first == 0x62) {
		it->map = second & 7;
		at += first == 0xc4 ? 3 : 4;
	}
	it->opcode = code_byte(it, at);
	it->size = at + 1;
	it->operands = code_byte(it, at + 1);
}

static __always_inline bool has_operand_byte(const struct instruction *it)
{
	__u32 op = it->opcode;

	if (it->map)
		return it->map != OPCODE_MAP_0F ||
		       !(op == 0x05 || op == 0x0b || op == 0x31 || op == 0x77 || op >> 4 == 8 ||
		         op == 0xa2 || op >> 3 == 0xc8 >> 3);
	if (op < 0x40)
		return !(op & 4);
	if (op >= 0xc0)
		return 0xc0c00000ff0f00c3ULL >> (op & 63) & 1;
	return op >> 4 == 8 || op == 0x63 || op == 0x69 || op == 0x6b;
}

static __always_inline void skip_operands(struct instruction *it)
{
	__u32 mode = it->operands >> 6, base = it->operands & 7;

	it->size++;
	if (mode == 3)
		return;
	if (base == 4)
		base = code_byte(it, it->size++) & 7;
	it->size += mode == 1 ? 1 : mode == 2 || base == 5 ? 4 : 0;
}

static __always_inline __u32 immediate_size(const struct instruction *it)
{
	__u32 op = it->opcode, full = it->follows_short_prefix ? 2 : 4;

	if (it->map == OPCODE_MAP_0F)
		return op >> 4 == 8 ? 4
		                    : op >> 2 == 0x70 >> 2 || (op | 8) == 0xac || op == 0xba ||
		                              op == 0xc2 || is_between(op, 0xc4, 0xc6);
	if (it->map)
		return it->map == OPCODE_MAP_0F3A;
	if (op < 0x40)
		return (op & 7) == 4 ? 1 : (op & 7) == 5 ? full : 0;
	if ((op | 1) == 0xf7)
		return it->operands & 0x38 ? 0 : op & 1 ? full : 1;
	if (op >> 3 == 0xb8 >> 3)
		return it->extension & REX_W ? 8 : full;
	if ((op | 1) == 0x69 || op == 0x81 || op == 0xa9 || op == 0xc7 || (op | 1) == 0xe9)
		return full;
	return is_between(op, 0x6a, 0x83) || op == 0xa8 || op >> 3 == 0xb0 >> 3 ||
	       (op | 1) == 0xc1 || op == 0xc6 || op == 0xeb;
}

static __always_inline enum stack_effect moves_stack(struct instruction *it, __s32 amount)
{
	it->amount = amount;
	return EFFECT_MOVES_SP;
}

/* Of an instruction on 64 bits that names no register above the first eight as its first. */
static __always_inline enum stack_effect effect_of_wide(struct instruction *it)
{
	__u32 op = it->opcode, operands = it->operands;

	if ((op | 2) == 0x83 && (operands & 0xc7) == 0xc4 && !(it->extension & REX_B))
		return operands == 0xc4   ? EFFECT_MOVES_SP
		       : operands == 0xec ? moves_stack(it, -it->amount)
		                          : EFFECT_LOSES_SP;
	if (op == 0x8b && operands == 0xec && !(it->extension & REX_B))
		return EFFECT_SETS_FP;
	if (op == 0x89 && (operands & 0x3f) == 0x2c && operands != 0xec && it->code[3] == 0x24) {
		it->amount = operands == 0x2c ? 0 : code_number(it, 4, operands == 0x6c ? 1 : 4);
		return EFFECT_STORES_FP;
	}
	return (op == 0x8b || op == 0x8d || op == 0x03 || op == 0x2b) && (operands & 0x38) == 0x20
	               ? EFFECT_LOSES_SP
	               : EFFECT_NONE;
}

static __always_inline enum stack_effect effect_of(struct instruction *it)
{
	__u32 op = it->opcode, group = it->operands >> 3 & 7;

	if (it->map)
		return it->map != OPCODE_MAP_0F ? EFFECT_NONE
		       : op >> 4 == 8           ? EFFECT_BRANCHES
		       : op == 0x0b             ? EFFECT_UNKNOWN
		                                : EFFECT_NONE;
	if (op == 0x5d && !(it->extension & REX_B))
		return EFFECT_POPS_FP;
	if (op >> 4 == 5)
		return moves_stack(it, op & 8 ? 8 : -8);
	if ((op | 2) == 0x6a || op == 0x9c || (op == 0xff && group == 6))
		return moves_stack(it, -8);
	if (op == 0x9d || op == 0x8f)
		return moves_stack(it, 8);
	if (op >> 4 == 7)
		return EFFECT_BRANCHES;
	if ((op | 2) == 0xeb)
		return EFFECT_JUMPS;
	if (op == 0xc3 || (op == 0xff && group == 4))
		return EFFECT_EXITS;
	if (op == 0xc9)
		return EFFECT_LEAVES_FRAME;
	/* Traps, a prefix of APX, and moves with addresses of 64 bits. */
	if (op == 0xcc || op == 0xf4 || op == 0xd5 || op >> 2 == 0xa0 >> 2)
		return EFFECT_UNKNOWN;
	return (it->extension & (REX_W | REX_R)) == REX_W ? effect_of_wide(it) : EFFECT_NONE;
}

/* A legacy prefix counts as an instruction of its own, which comes out as no effect. */
static __always_inline void decode_instruction(struct instruction *it)
{
	__u32 first = it->code[0];

	if (first >> 2 == 0x64 >> 2 || first >> 2 == 0xf0 >> 2 || (first & 0xe7) == 0x26) {
		it->follows_short_prefix |= first == 0x66;
		it->size = 1;
		it->effect = EFFECT_NONE;
		return;
	}
	/* With all in memory between the parts, the verifier goes through each only once. */
	decode_opcode(it);
	barrier();
	if (has_operand_byte(it))
		skip_operands(it);
	barrier();
	it->immediate_size = immediate_size(it);
	barrier();
	it->amount = code_number(it, it->size, it->immediate_size);
	it->size += it->immediate_size;
	it->follows_short_prefix = false;
	barrier();
	it->effect = effect_of(it);
}

/* The target of the call that ends at that address, or 0. `code` has the 16 bytes before it. */
static __always_inline __u64 called_address(const __u64 code[2], __u64 return_address)
{
	/* mov $target, %r10; call *%r10 */
	if (code[1] >> 40 == 0xd2ff41 && (code[0] >> 24 & 0xffff) == 0xba49)
		return code[0] >> 40 | code[1] << 24;
	return (code[1] >> 24 & 0xff) == 0xe8 ? return_address + (__s32)(code[1] >> 32) : 0;
}
