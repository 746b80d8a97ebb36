/* Puts the frames that the kernel read from a runtime in their places among the native ones. */
#pragma once

#include "agent/runtime/runtime.h"

typedef enum {
	RUNTIME_FRAME_KEYED,
	RUNTIME_FRAME_HIDDEN, /* the runtime made it up */
	RUNTIME_FRAME_DENIED, /* the agent may not read the process */
} RuntimeFrameOutcome;

typedef struct {
	RuntimeFrameOutcome (*key_of)(void *context, const MixedStack *stack,
	                              const struct runtime_frame *frame, FrameKey *key);
	/*
	 * The id of the module that runs the frames, or 0. Asked only if their walk was cut short.
	 */
	uint32_t (*interpreter_of)(const Process *process);
	void *context;
} FrameMerger;

/*
 * Changes the keys, and the end if the runtime's frames ran out first. If a frame is denied, it
 * changes nothing and gives false.
 */
bool runtime_frames_merge(MixedStack *stack, const FrameMerger *merger);
