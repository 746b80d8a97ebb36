/* Changes to every stack or sample of a profile. Samples that become equal are added up. */
#pragma once

#include "converter/profile/profile.h"

/* Appends to `replacement`, an array of FrameId, what stands for `frame`: callers first, or
 * nothing. */
typedef void (*FrameRewriter)(Profile *profile, FrameId frame, GArray *replacement, void *context);

/*
 * Asks once about each frame that a sample uses, and rebuilds the tree from the answers. Stack and
 * sample ids change, and stacks that no sample uses go.
 */
void profile_rewrite_frames(Profile *profile, FrameRewriter rewrite, void *context);

/* May change the sample, and add stacks for it. False drops it. */
typedef bool (*SampleRewriter)(Profile *profile, Sample *sample, void *context);

/* Asks about each sample in turn. Sample ids change. */
void profile_rewrite_samples(Profile *profile, SampleRewriter rewrite, void *context);

/* Moves each sample to `new_stacks[its stack]`. */
void profile_move_samples(Profile *profile, StackId *new_stacks);

/* New arrays, by StackId and by FrameId, that tell which of them some sample uses. */
bool *profile_used_stacks(const Profile *profile);
bool *profile_used_frames(const Profile *profile);
