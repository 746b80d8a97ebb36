/* Collects the frames of one sample of perf script's text, and makes them a stack. */
#pragma once

#include "converter/import/perf/script_line.h"
#include "converter/import/text_cache.h"

typedef struct ScriptFrames ScriptFrames;

ScriptFrames *script_frames_new(Profile *profile);
void script_frames_free(ScriptFrames *frames);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ScriptFrames, script_frames_free)

/* The end of a header, which is the only frame of a sample with no callchain, or something else. */
void script_frames_set_lone_frame(ScriptFrames *frames, Text text);

/* Takes a frame or its source line. False if it is neither, or a last line that is cut short. */
bool script_frames_add(ScriptFrames *frames, Text line, bool lacks_newline);

StackId script_frames_finish(ScriptFrames *frames, bool is_cut);
