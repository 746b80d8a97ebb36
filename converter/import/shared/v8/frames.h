/* The frames of V8's own profiler, spelled as the agent spells them. */
#pragma once

#include "converter/profile/profile.h"

typedef struct {
	char *name; /* these two may be NULL */
	char *url;
	uint32_t line; /* these two count from 1; 0 if unknown */
	uint32_t column;
} V8CallFrame;

void v8_call_frame_clear(V8CallFrame *call);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(V8CallFrame, v8_call_frame_clear)

/* 0 for the root of the tree. */
FrameId v8_frame_add(Profile *profile, const V8CallFrame *call);

/* Whether a thread that is found in it, and in no callee, is off the CPU. */
bool v8_frame_waits(const V8CallFrame *call);
