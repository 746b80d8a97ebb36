/* Decodes just enough of an instruction to follow the flow of control and the stack pointer. */
#pragma once

#include "common/base/cursor.h"

typedef enum {
	OP_INVALID,
	OP_PLAIN,
	OP_PADDING,
	OP_PUSH, /* `reg` */
	OP_POP,
	OP_STORE,      /* `reg` to sp + value */
	OP_MOVE_SP,    /* by `value` */
	OP_LOSE_SP,    /* by an amount that is not in the code; perhaps to `reg` + value */
	OP_BP_FROM_SP, /* bp = sp + value */
	OP_HOLD_SP,    /* `reg`, which is r10 or r13, = sp + value */
	OP_SP_FROM_BP,
	OP_LEAVE,
	OP_ZERO_BP,
	OP_SYSTEM_CALL,
	OP_CALL, /* in these four, `value` is the distance from the next instruction */
	OP_BRANCH,
	OP_TAKE_ADDRESS,
	OP_JUMP,
	OP_INDIRECT_CALL,
	OP_INDIRECT_JUMP,
	OP_RETURN, /* also a jump through the GOT, which leaves the function as well */
	OP_TRAP,
} Operation;

typedef struct {
	Operation operation;
	uint8_t size;
	uint8_t reg; /* bx, bp, r10 or r13; REGISTER_COUNT for any other */
	int64_t value;
} Instruction;

Instruction instruction_decode(Cursor code);

/* Also moves past it. */
static inline Instruction instruction_take(Cursor *code)
{
	Instruction instruction = instruction_decode(*code);

	cursor_bytes(code, instruction.size);
	return instruction;
}
