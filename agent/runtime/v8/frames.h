/* Turns the native frames of V8's code into the functions that they run. */
#pragma once

#include "agent/runtime/v8/heap.h"

typedef struct {
	unsigned named;
	unsigned unread; /* frames that have a function, which could not be read */
	bool has_wasm;
} V8FrameCounts;

/*
 * `module` is the heap's, and `is_proven` if names have been read from that before. It changes
 * nothing if the agent may not read the process, or if there is no sign yet that the layout holds.
 */
V8FrameCounts v8_frames_merge(MixedStack *stack, V8Heap *heap, HostModule *module, bool is_proven);
