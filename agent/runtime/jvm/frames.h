/* Puts the Java frames that the kernel found in place of the native frames in generated code. */
#pragma once

#include "agent/runtime/jvm/reader.h"

/* `stack` is the reader's. */
void jvm_frames_merge(JvmReader *reader, MixedStack *stack);

/* For a frame that stands for no method, such as [gc]. */
FrameKey jvm_frames_mark(const JvmReader *reader, const char *name);
