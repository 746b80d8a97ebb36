/*
 * Go's wrapper from one calling convention to the other has the name of the function that it calls.
 * As a function of its own it would make outputs add a file to both names.
 */
#pragma once

#include "converter/profile/profile.h"

/* Gives each wrapper's frames to that function, if the profile has it. They keep their line. */
void go_wrappers_merge(Profile *profile);
