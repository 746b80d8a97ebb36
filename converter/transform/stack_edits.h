/* What the transforms that go by a frame's callers share. */
#pragma once

#include "converter/profile/profile.h"

/* The frame as a call, for when the frame that it was inlined into is no longer its parent. */
FrameId stacks_detach_frame(Profile *profile, FrameId id);

/* Keeps the samples that have, or else those that lack, a frame of a chosen function. */
void stacks_keep_samples(Profile *profile, const bool *is_chosen, bool keep_chosen);

/* Removes the frames of the chosen functions. False if there were frames, and none is left. */
bool stacks_remove_frames(Profile *profile, const bool *is_chosen);

/* A new array, by FunctionId, that tells which of them some sample uses. */
bool *stacks_used_functions(const Profile *profile);
