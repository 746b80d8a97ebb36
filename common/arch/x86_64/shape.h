/* What one instruction does to the shape of its function's frame. */
#pragma once

#include "common/arch/code.h"
#include "common/arch/x86_64/decode.h"

/* False if the instruction would take the stack pointer above the frame. */
bool shape_apply(FrameShape *shape, const Instruction *instruction);
