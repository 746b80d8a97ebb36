/* Writes what speedscope's format has no place for, so that the file reads back as it was. */
#pragma once

#include "converter/export/shared/steps.h"
#include "converter/streams/json_writer.h"

void speedscope_put_facts(JsonWriter *json, const Sequence *sequence);

/* The track's steps run from `first` to `end`. If it `is_label`, it reads back as a thread. */
void speedscope_put_track_facts(JsonWriter *json, const Sequence *sequence, const Track *track,
                                bool is_label, guint first, guint end);

/* For a function whose shown name has more, to tell it from its namesakes. */
void speedscope_put_function_facts(JsonWriter *json, const Profile *profile, FunctionId id);
