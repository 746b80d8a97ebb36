/* The events that a machine's performance monitoring units describe in sysfs. */
#pragma once

#include "agent/source/events/event.h"

#define PMUS_FOLDER "/sys/bus/event_source/devices"

/*
 * Sets the kind and the codes for "NAME", in every unit that has it, or for "UNIT/NAME/" or
 * "UNIT/TERM=VALUE,.../". False if there is no such event.
 */
bool pmus_find(const char *folder, const char *name, Event *event);

/* Appends new texts, as "UNIT/NAME/". */
void pmus_list(const char *folder, GPtrArray *names);

/* The uint32_t types of the units that each serve one kind of core. */
GArray *pmus_list_core_types(const char *folder);
