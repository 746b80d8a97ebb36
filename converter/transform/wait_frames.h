/* A wait ends in the kernel's scheduler, which says nothing. These find the function that waited.
 */
#pragma once

#include "converter/profile/profile.h"

/* Cuts each wait's stack back to that function. */
void wait_frames_cut(Profile *profile);

/* The stack up to the program's innermost function: the one that waited, or that woke. */
StackId wait_frames_cut_stack(const Profile *profile, StackId stack);
