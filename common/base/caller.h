/* The user who ran this program through sudo, and should own what it leaves behind. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

typedef struct {
	uid_t uid;
	gid_t gid;
} Caller;

/* False unless this is root by way of sudo, for another user. */
bool caller_find(Caller *caller);

/* Makes the caller, if there is one, the owner of a file that this program created. */
void caller_give_file(int fd);
