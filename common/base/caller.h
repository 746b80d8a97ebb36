/* The user who ran this program through sudo. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#define NO_USER ((uid_t)-1)

typedef struct {
	uid_t uid;
	gid_t gid;
} Caller;

/* False unless this is root by way of sudo, for another user. */
bool caller_find(Caller *caller);

/* The caller's ID, or NO_USER. */
uid_t caller_uid(void);
