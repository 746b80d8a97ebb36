/* Makes frames of generated code, as common/jit/function.h reads its names. */
#pragma once

#include "common/jit/names.h"
#include "converter/import/shared/stack_maker.h"

/* For a name as the runtime wrote it. `module` is for code that is in none of the runtime's own. */
FrameId jit_frame_add(Profile *profile, const JitCode *code, ModuleId module);

/* A new array of FrameId, the outermost first, if the frame's name lists several; else NULL. */
GArray *jit_frame_split(Profile *profile, FrameId id);

/* As stack_maker_add_caller(), with each of those. */
void jit_frame_add_caller(StackMaker *maker, FrameId id);
