/* A wait ends in the kernel's scheduler, which says nothing. These find the function that waited.
 */
#pragma once

#include "converter/profile/profile.h"

/* Cuts each wait's stack back to that function. */
void wait_frames_cut(Profile *profile);

/*
 * The stack up to that function, or for a waker's stack the one that woke. With `is_blocked` unset,
 * only the kernel's frames go.
 */
StackId wait_frames_cut_stack(const Profile *profile, StackId stack, bool is_blocked);
