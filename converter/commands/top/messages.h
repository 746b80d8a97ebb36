/* Holds back what the agent and its command print while the table has the terminal. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Start from all zeros. */
typedef struct {
	GString *held; /* only the end, if there is much */
	uint64_t dropped;
	bool is_released;
} Messages;

void messages_clear(Messages *messages);

/* Reads once from a descriptor. False at its end. */
bool messages_read(Messages *messages, int fd);

/* A new printable copy of the last line. */
char *messages_last_line(const Messages *messages);

/* Writes them to stderr, and from now on all that comes. */
void messages_release(Messages *messages);

/* Passes on the rest. A command that runs on gets a reader, or its next write would end it. */
void messages_finish(Messages *messages, int fd);
