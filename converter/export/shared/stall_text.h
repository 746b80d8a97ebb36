/* What the outputs say of a stall. */
#pragma once

#include "converter/profile/wait_state.h"
#include "converter/wording/names.h"

/* The texts are printable, live as long as the Names, and are "" if unknown. */
typedef struct {
	WaitState state;
	const char *function; /* the one that waited, or that ran */
	const char *stack;    /* its callers and itself, from the root, joined by " > " */
	const char *waker;    /* the thread */
	const char *waker_function;
	const char *waker_stack;
} StallText;

/* Whether or not --wakers has joined the waker to the stack. */
StallText stall_text_of(const Profile *profile, Names *names, Stall stall);
