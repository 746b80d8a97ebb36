/*
 * Works out the frame at each instruction from the machine code alone.
 *
 * Nothing tells where functions begin, or which calls never return. So each is a guess, which is
 * followed along all branches and taken back if it leads to a contradiction: a return with
 * something still on the stack, paths that meet at different depths, or a misaligned call.
 */
#pragma once

#include <glib.h>

#include "common/base/cursor.h"

typedef enum { SHAPE_UNKNOWN, SHAPE_CALLED, SHAPE_ROOT } ShapeKind;

/* Distances are in bytes below the canonical frame address, and 0 where there is none. */
typedef struct {
	int32_t sp;
	int16_t bp; /* where bp points, once it is a frame pointer */
	int16_t saved_bp;
	int16_t saved_bx;
	uint16_t kind; /* a ShapeKind */
} FrameShape;

/* A new array with the shape at each byte. `entry` is the program's entry point, if it is there. */
FrameShape *flow_find_shapes(Cursor code, uint64_t entry);
