/* Finds the functions that two profiles share, though the programs were built anew. */
#pragma once

#include "converter/profile/profile.h"

/* A new array, by BEFORE's FunctionId, of AFTER's ids. It has 0 where there is no counterpart. */
FunctionId *diff_match_functions(const Profile *before, const Profile *after);

/*
 * Code with no name is known by its address, which means nothing in another build. This gathers
 * it in one function for each module of `profile` that `other` does not have in the same build.
 */
void diff_gather_nameless(Profile *profile, const Profile *other);
