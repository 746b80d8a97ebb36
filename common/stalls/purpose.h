/* What a wait is for, as the names on its stack tell. */
#pragma once

#include <stdbool.h>

/* A stack has the highest of its frames' purposes. */
typedef enum {
	PURPOSE_UNTOLD,        /* a timer, a poll, or a condition */
	PURPOSE_STREAM,        /* a socket, a pipe or a terminal */
	PURPOSE_RAW_SEMAPHORE, /* which may be how a condition is made */
	PURPOSE_EVENT,
	PURPOSE_IDLE, /* a runtime's way to wait for work */
	PURPOSE_SEMAPHORE,
	PURPOSE_DISK,
	PURPOSE_DELAY, /* the kernel's own pauses, which cannot be interrupted either */
	PURPOSE_MUTEX,
	PURPOSE_STOPPED,
	PURPOSE_UNSAMPLED, /* the frame stands for waits anywhere */
} WaitPurpose;

/* `name` may be mangled. `file` is the source's, or empty. It is slow: remember the answer. */
WaitPurpose wait_purpose_of(const char *name, const char *file, bool is_kernel);

/* Whether that function of the kernel is the way into a call which waits for any of many files. */
bool kernel_function_polls(const char *name);

/* Whether it is a runtime's work that nobody waits for, such as compiling. */
bool function_works_in_background(const char *name);
