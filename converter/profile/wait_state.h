/* The label that says why a thread was off the CPU, and the frame that says who ended that. */
#pragma once

#include "converter/profile/profile.h"

#define STATE_LABEL "state"
#define BLOCKED_FRAME_NAME "[blocked]" /* these two end the stacks of perf's waits */
#define RUNNABLE_FRAME_NAME "[runnable]"
#define WAKER_FRAME_PREFIX "[woken by "

typedef enum {
	STATE_RUNNING, /* no wait, and so no label */
	STATE_RUNNABLE,
	STATE_THROTTLED,
	STATE_IO,
	STATE_LOCK,
	STATE_SLEEP,
	STATE_COUNT,
} WaitState;

const char *wait_state_name(WaitState state);

/* STATE_RUNNING for a text that names no wait. */
WaitState wait_state_named(const char *value);

/* What the label says. */
WaitState wait_state_of(const Profile *profile, LabelSetId labels);

/* The set with that label. A user's own label of that name stays, and a note says so. */
LabelSetId wait_state_add(Profile *profile, LabelSetId labels, WaitState state);

WaitState stall_state(const Profile *profile, const Stall *stall);

/* The frame [woken by THREAD]. Its address is the thread's ID, or 0 if that is no target's. */
FrameId waker_mark_add(Profile *profile, const char *thread, uint32_t tid);

/* A new text: the thread's name. */
char *waker_mark_read(const Profile *profile, FrameId mark, uint32_t *tid);

/* Whether its last frame is [woken by THREAD]. */
bool stack_ends_in_waker_mark(const Profile *profile, StackId stack);
