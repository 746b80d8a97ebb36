/* The kernel's tracepoints, as "GROUP:NAME". Where tracefs is not mounted, that stays so. */
#pragma once

#include "agent/source/events/event.h"

/* Gives a descriptor of the folder that describes them, or -1 and an error. */
int tracepoints_open(GError **error);

/* Sets the kind and the code. False if there is no such tracepoint. */
bool tracepoints_find(int folder, const char *name, Event *event);

/* Appends new texts. */
void tracepoints_list(int folder, GPtrArray *names);

/* Whether it can fire where a sample must not be taken. */
bool tracepoint_is_unsafe(const char *name);
