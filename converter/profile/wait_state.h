/* The label that says why a thread was off the CPU, and the frame that says who ended that. */
#pragma once

#include "converter/profile/profile.h"

#define STATE_LABEL "state"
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

/* What the label says. */
WaitState wait_state_of(const Profile *profile, LabelSetId labels);
