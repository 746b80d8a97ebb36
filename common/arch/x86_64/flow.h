/*
 * Works out the frame at each instruction from the machine code alone.
 *
 * Nothing tells where functions begin, or which calls never return. So each is a guess, which is
 * followed along all branches and taken back if it leads to a contradiction: a return with
 * something still on the stack, paths that meet at different depths, or a misaligned call.
 */
#pragma once

#include <glib.h>

#include "common/arch/code.h"
#include "common/base/cursor.h"

/* A new array with the shape at each byte. `entry` is the program's entry point, if it is there. */
FrameShape *flow_find_shapes(Cursor code, uint64_t entry);
