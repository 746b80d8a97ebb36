/* What a trace says about the host that it comes from. */
#pragma once

#include <sys/utsname.h>

#include "agent/options.h"

typedef struct {
	TraceOrigin trace; /* points into the rest, and into the options */
	struct utsname system;
	char *boot_id;
} Origin;

void origin_init(Origin *origin, const AgentOptions *options, const GArray *metrics);
void origin_clear(Origin *origin);
