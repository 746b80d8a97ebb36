/* The events that have the same number on every machine, by perf's names. */
#pragma once

#include "agent/source/events/event.h"

/* Sets the kind and the codes. It also knows raw codes, such as r01c2. False for any other name. */
bool generic_events_find(const char *name, Event *event);

/* Appends new texts. */
void generic_events_list(GPtrArray *names);
