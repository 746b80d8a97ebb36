/* What a conditional branch tests, for a probe on it. The BPF programs use this too. */
#pragma once

#include <linux/types.h>
#include <stdbool.h>

/* 0 always holds. Else it is 16 plus the condition code of x86-64. */
typedef __u8 BranchCondition;

enum { CONDITION_ALWAYS = 0, CONDITION_OF_FLAGS = 16 };

static inline BranchCondition condition_opposite(BranchCondition of_flags)
{
	return of_flags ^ 1;
}

/* It has no branches of its own, which would each double the verifier's work. */
static inline bool condition_holds(BranchCondition condition, __u64 flags)
{
	__u32 carry = flags & 1, parity = flags >> 2 & 1, zero = flags >> 6 & 1;
	__u32 sign = flags >> 7 & 1, overflow = flags >> 11 & 1, less = sign ^ overflow;
	__u32 tests = overflow | carry << 1 | zero << 2 | (carry | zero) << 3 | sign << 4 |
	              parity << 5 | less << 6 | (less | zero) << 7;

	return ((tests >> (condition >> 1 & 7) ^ condition) | ~condition >> 4) & 1;
}
