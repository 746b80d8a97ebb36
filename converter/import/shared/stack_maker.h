/*
 * Turns lists of frames into stacks. A stack mostly begins like the one before, which saves work.
 */
#pragma once

#include "converter/profile/profile.h"

enum { MAX_IMPORTED_DEPTH = TRACE_MAX_STACK_DEPTH };

/* Set `profile`, and leave the rest zeros. */
typedef struct {
	Profile *profile;
	FrameId frames[MAX_IMPORTED_DEPTH]; /* leaf first */
	size_t count;
	bool is_truncated; /* the stack hangs under [truncated] */

	FrameId truncated_frame;
	struct {
		FrameId frame;
		StackId stack;
	} last[MAX_IMPORTED_DEPTH + 1]; /* root first */
	size_t last_count;
} StackMaker;

/* Past the limit, the leaf end is kept. */
static inline void stack_maker_add_caller(StackMaker *maker, FrameId frame)
{
	if (maker->count < MAX_IMPORTED_DEPTH)
		maker->frames[maker->count++] = frame;
	else
		maker->is_truncated = true;
}

/* Gives the stack, and begins a new one. */
StackId stack_maker_finish(StackMaker *maker);
