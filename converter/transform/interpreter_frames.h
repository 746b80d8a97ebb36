/* An interpreter's own native frames say how a program is run, and hide what the program does. */
#pragma once

#include "converter/profile/profile.h"

/*
 * In stacks that have interpreted frames, drops the native frames of the interpreter's file, apart
 * from the stack's root. Each of a runtime's chores keeps a frame. Older traces have no marks for
 * those, but the names of the native frames tell the same: so it comes after symbolize().
 */
void interpreter_frames_fold(Profile *profile);
