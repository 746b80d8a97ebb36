#include "common/arch/x86_64/shape.h"

#include <glib.h>

#include "common/arch/x86_64/registers.h"

enum { WORD = 8, MAX_FRAME_SIZE = 1 << 28 };

static void note_saved(FrameShape *shape, uint8_t reg, int64_t distance)
{
	int16_t *saved = reg == REGISTER_BP   ? &shape->saved_fp
	                 : reg == REGISTER_BX ? &shape->saved_spare
	                 : shape->kind == SHAPE_REALIGNED && reg == shape->cfa_holder
	                         ? &shape->saved_cfa
	                         : NULL;

	if (saved && !*saved && shape->sp && distance > WORD && distance <= INT16_MAX)
		*saved = (int16_t)distance;
}

static void note_restored(FrameShape *shape, uint8_t reg)
{
	if (reg == REGISTER_BP && shape->sp == shape->saved_fp)
		shape->saved_fp = shape->fp = 0;
	if (reg == REGISTER_BX && shape->sp == shape->saved_spare)
		shape->saved_spare = 0;
}

/* Puts sp at `distance` past a place that may be unknown. False if that is above the frame. */
static bool place_sp(FrameShape *shape, int32_t from, int64_t distance)
{
	int64_t sp = from + distance;

	shape->sp = from && sp < MAX_FRAME_SIZE ? (int32_t)sp : 0;
	if (from && sp < shape->saved_cfa)
		shape->saved_cfa = 0;
	return !from || sp >= WORD;
}

/*
 * To realign the stack, GCC puts the CFA in a register, rounds sp down, pushes a copy of the return
 * address, and makes a usual frame below that. In the end, sp comes back from the register. True
 * if the instruction is one of these steps.
 */
static bool apply_realignment(FrameShape *shape, const Instruction *instruction)
{
	Operation operation = instruction->operation;
	bool is_realigned = shape->kind == SHAPE_REALIGNED;

	if (shape->saved_fp || shape->saved_spare || shape->kind == SHAPE_ROOT)
		return false;
	if (operation == OP_HOLD_SP && !is_realigned && instruction->value == shape->sp)
		shape->cfa_holder = instruction->reg;
	else if (operation == OP_LOSE_SP && !is_realigned && shape->cfa_holder)
		*shape = (FrameShape){ .kind = SHAPE_REALIGNED, .cfa_holder = shape->cfa_holder };
	else if (operation == OP_PUSH && is_realigned && !shape->sp)
		shape->sp = WORD;
	else if (operation == OP_LOSE_SP && is_realigned)
		*shape = (FrameShape){ .kind = SHAPE_CALLED,
			               .sp = (int32_t)CLAMP(-instruction->value, 0,
			                                    MAX_FRAME_SIZE) };
	else
		return false;
	return true;
}

bool shape_apply(FrameShape *shape, const Instruction *instruction)
{
	bool is_possible = true;

	if (apply_realignment(shape, instruction))
		return true;
	switch (instruction->operation) {
	case OP_PUSH:
		note_saved(shape, instruction->reg, shape->sp + WORD);
		return place_sp(shape, shape->sp, WORD);
	case OP_LEAVE:
		is_possible = place_sp(shape, shape->fp, 0);
		note_restored(shape, REGISTER_BP);
		return is_possible && place_sp(shape, shape->sp, -WORD);
	case OP_POP:
		note_restored(shape, instruction->reg);
		/* After sp came back from another register, this can only be the frame's end. */
		if (instruction->reg == REGISTER_BP && !shape->sp && shape->fp)
			*shape = (FrameShape){ .kind = shape->kind,
				               .sp = shape->fp,
				               .cfa_holder = shape->cfa_holder };
		return place_sp(shape, shape->sp, -WORD);
	case OP_STORE:
		note_saved(shape, instruction->reg, shape->sp - instruction->value);
		return true;
	case OP_MOVE_SP:
		return place_sp(shape, shape->sp, -instruction->value);
	case OP_LOSE_SP:
		return place_sp(shape, 0, 0);
	case OP_SP_FROM_BP:
		return place_sp(shape, shape->fp, -instruction->value);
	case OP_BP_FROM_SP:
		if (shape->saved_fp == 2 * WORD &&
		    shape->sp - instruction->value == shape->saved_fp)
			shape->fp = shape->saved_fp;
		return true;
	default:
		return true;
	}
}
