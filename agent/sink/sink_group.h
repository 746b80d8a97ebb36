/* Several sinks as one. */
#pragma once

#include "agent/sink/sink.h"

Sink *sink_group_new(void);

/* Takes the member. NULL, a sink that failed to open, gives false. */
bool sink_group_add(Sink *group, Sink *member);
