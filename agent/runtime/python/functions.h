/* Gives the frames of Python functions their keys. */
#pragma once

#include "agent/runtime/merge.h"

/*
 * For a FrameMerger, whose context is the RuntimeFunctions. It reads the frame's code from the
 * process, if it is new. A frame whose code was freed before it could be read has a key with no
 * name.
 */
RuntimeFrameOutcome python_functions_key(void *context, const MixedStack *stack,
                                         const struct runtime_frame *frame, FrameKey *key);
