/* The frames of V8's own profiler, spelled as the agent spells them. */
#pragma once

#include "converter/profile/profile.h"

typedef struct {
	char *name; /* these two may be NULL */
	char *url;
	uint32_t line; /* these two count from 1; 0 if unknown */
	uint32_t column;
} V8CallFrame;

/* Of a thread that is found in a frame, and in no callee. */
typedef enum {
	V8_COMPUTES,
	V8_CALLS_OUT, /* in native code, which may make a system call */
	V8_WAITS,
} V8Activity;

void v8_call_frame_clear(V8CallFrame *call);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(V8CallFrame, v8_call_frame_clear)

/* 0 for the root of the tree. */
FrameId v8_frame_add(Profile *profile, const V8CallFrame *call);

V8Activity v8_frame_activity(const V8CallFrame *call);
