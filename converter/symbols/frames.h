/* Turns what is known about an address into frames of the profile. */
#pragma once

#include "converter/symbols/module_names.h"

/*
 * Appends to `replacement` what stands for a FRAME_UNSYMBOLIZED frame, callers first. `names` is
 * NULL for a module that has no file.
 */
void frames_replace(Profile *profile, Frame frame, const ModuleNames *names, GArray *replacement);

/* Gives the module the checksums of those frames' source files. */
void frames_note_checksums(Profile *profile, ModuleId module, const ModuleNames *names);
