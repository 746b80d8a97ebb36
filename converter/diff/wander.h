/*
 * How much each function's cost wanders within one run, beyond sampling. Code that waits for memory
 * or shares a core wanders, and differs as much from one run to the next.
 */
#pragma once

#include "converter/profile/profile.h"

/* A new array, by FunctionId, of variances relative to own cost. It needs the timeline. */
double *diff_measure_wander(const Profile *profile, MetricId metric, double quantum);
