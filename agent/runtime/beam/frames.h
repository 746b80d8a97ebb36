/* Joins the frames that the kernel found on an Erlang process's stack to the native ones. */
#pragma once

#include "agent/runtime/beam/code.h"

/* For a sample that has a beam_head. `stack` is the reader's. */
void beam_frames_merge(BeamReader *reader, MixedStack *stack);

/* For one of a scheduler that is between processes. */
void beam_frames_mark_scheduler(const BeamReader *reader, MixedStack *stack);
