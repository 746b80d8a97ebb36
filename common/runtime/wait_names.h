/*
 * The names by which a runtime's waits are known. A new one is waits.c in its folder, and a row in
 * common/stalls/purpose.c. Each list is parted by spaces, and may be NULL.
 */
#pragma once

#include <stddef.h>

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

/* It holds for all that is below, so it must name no function that calls the program back. */
typedef struct {
	WaitPurpose purpose;
	const char *names; /* globs, which must fit mangled names too */
	const char *files; /* globs; NULL for any */
} WaitRule;

typedef struct {
	const WaitRule *rules; /* up to one with no names. The first that fits decides */

	/* What waits on behalf of its caller: beginnings of names, and of files' last parts. */
	const char *helpers;
	const char *helper_files;
	const char *helper_modules; /* for their native code */

	const char *background; /* parts of the names of work that nobody waits for */
} WaitNames;
