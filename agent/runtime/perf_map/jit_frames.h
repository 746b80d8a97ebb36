/*
 * Numbers the JIT functions that were hit, whichever process ran them. A number is never used
 * again, and outlives its process until the room is needed for others.
 */
#pragma once

#include "agent/process/module.h"
#include "common/jit/names.h"
#include "common/trace/writer.h"

typedef struct JitFrames JitFrames;

JitFrames *jit_frames_new(ModuleTable *modules);
void jit_frames_free(JitFrames *frames);

FrameKey jit_frames_key(JitFrames *frames, const JitCode *code);

/* As in a TraceWriterConfig. They give false for a frame or a module that is not theirs. */
bool jit_frames_describe_frame(JitFrames *frames, const FrameKey *key, FrameDescription *out);
bool jit_frames_describe_module(const JitFrames *frames, uint32_t id, TraceModule *out);
