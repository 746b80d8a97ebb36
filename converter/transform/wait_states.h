/*
 * An importer knows of a blocked thread only `sleep` or, if nothing can interrupt it, `io`. What it
 * waits for is told by its functions, once they have their names.
 */
#pragma once

#include "converter/profile/profile.h"

void wait_states_settle(Profile *profile);

/* The same for the threads that have a value of another metric than `wait`. */
void wait_states_settle_in(Profile *profile, MetricId metric);
