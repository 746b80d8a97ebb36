/* What a processor's decode_instruction() says of one instruction. */
#pragma once

#include <linux/types.h>
#include <stdbool.h>

/* A call has none, as it comes back. */
enum stack_effect {
	EFFECT_NONE,
	EFFECT_MOVES_SP,     /* by `amount` */
	EFFECT_LOSES_SP,     /* it sets it to what the code does not tell */
	EFFECT_SETS_FP,      /* to the stack pointer, at a frame record */
	EFFECT_STORES_FP,    /* at `amount` from the stack pointer */
	EFFECT_POPS_FP,      /* which is one word */
	EFFECT_LEAVES_FRAME, /* by the frame pointer */
	EFFECT_BRANCHES,     /* these two by `amount`, from its end */
	EFFECT_JUMPS,
	EFFECT_EXITS, /* a return, or a jump to a computed address */
	EFFECT_UNKNOWN,
};

struct instruction {
	__u8 code[16];
	__s32 amount;
	__u8 effect;
	__u8 size;

	/* The decoder's own. They are all zeros before the first of a run of instructions. */
	__u8 extension;
	__u8 map;
	__u8 opcode;
	__u8 operands;
	__u8 immediate_size;
	__u8 follows_short_prefix;
};
