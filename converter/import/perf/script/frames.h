/* Collects the frames of one sample of perf script's text, and makes them a stack. */
#pragma once

#include "converter/import/perf/script/line.h"
#include "converter/import/shared/text_cache.h"

typedef struct ScriptFrames ScriptFrames;

ScriptFrames *script_frames_new(Profile *profile, bool expects_modules);
void script_frames_free(ScriptFrames *frames);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ScriptFrames, script_frames_free)

/* False if it is no frame, or if it `may_be_cut` and nothing shows that it is whole. */
bool script_frames_add(ScriptFrames *frames, Text line, bool may_be_cut);

/* The same for the end of a header. A callchain that follows takes its place. */
bool script_frames_add_lone(ScriptFrames *frames, Text text, bool may_be_cut);

/* False if it is not the source line of a frame. */
bool script_frames_add_source(ScriptFrames *frames, Text line);

/* Whether any frame so far was more than an address. */
bool script_frames_have_names(const ScriptFrames *frames);

StackId script_frames_finish(ScriptFrames *frames, bool is_cut);
