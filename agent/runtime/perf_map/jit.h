/* Names the generated code of the targets, as it was at each sample's time. */
#pragma once

#include "agent/runtime/perf_map/jit_frames.h"
#include "common/unwind/walk.h"

typedef struct Jit Jit;

/* `say` takes each piece of advice for the user. */
Jit *jit_new(ModuleTable *modules, void (*say)(void *context, const char *text), void *context);
void jit_free(Jit *jit);

/* Readable when a runtime has written names. They have no times, so they should not wait. */
int jit_fd(const Jit *jit);

/* Reads those names. Call it before taking samples. */
void jit_catch_up(Jit *jit);

/* Forgets the processes that the table has forgotten. */
void jit_sweep(Jit *jit, const ProcessTable *processes, int64_t now_ns);

/* Names a stack's frames, and makes it whole if it ends at a runtime's own root. */
void jit_take_stack(Jit *jit, const Process *process, int64_t time_ns, UserStack *stack);

/* The key of a frame of that stack, or NULL if no runtime has named it. */
const FrameKey *jit_frame_key(const Jit *jit, size_t index);

JitFrames *jit_frames(const Jit *jit);
