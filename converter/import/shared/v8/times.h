/* When the samples of a V8 profile were taken. */
#pragma once

#include "converter/import/shared/v8/profile.h"

/*
 * Makes all times positive readings of the clock, and sorts the samples by them. The profile then
 * spans from its first sample to the end of its last. Gives the usual time between two samples, or
 * 0 if nothing tells it.
 */
int64_t v8_times_settle(V8Profile *v8);
