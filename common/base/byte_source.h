/* A stream of bytes from a file, a pipe, a ring or a socket. */
#pragma once

#include <glib.h>
#include <sys/types.h>

typedef struct {
	const char *name; /* for messages */
	/* Gives the number of bytes read, 0 at the end, or -1 with an error. */
	ssize_t (*read)(void *context, void *buffer, size_t size, GError **error);
	void *context;
} ByteSource;
