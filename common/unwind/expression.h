/* Reduces the DWARF expressions of call-frame information to formulas. */
#pragma once

#include "common/arch/arch.h"

typedef struct {
	const Arch *arch;
	uint64_t address;     /* the value of the instruction pointer */
	bool starts_with_cfa; /* as the expression for a register does */
	bool used_address;    /* set if the result holds for that address only, as in a PLT */
} ExpressionContext;

/* The formula's base is BASE_NONE if the expression has no such form. */
Formula expression_reduce(Cursor code, ExpressionContext *context);
