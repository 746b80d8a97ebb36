/* Lets a file's index stand for it, when the selection can have none of its samples. */
#pragma once

#include "converter/import/stk/index/index.h"

typedef struct Skipper Skipper;

Skipper *skipper_new(Profile *profile);
void skipper_free(Skipper *skipper);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Skipper, skipper_free)

/* Adds to the profile all that reading the file would. False if it has to be read. */
bool skipper_skip(Skipper *skipper, const char *path);

/* The same with an index that is known to be of the whole file. */
bool skipper_play(Skipper *skipper, const TraceIndex *index, const char *path);

/* After importers_finish(). */
void skipper_finish(Skipper *skipper);
