/* Where a thread spent an absence. */
#pragma once

#include "common/stalls/watch.h"

/* Gives the place that stands for most of it. Sets the stall's tag, and whether it is starved. */
PlaceId culprit_find(const Watch *watch, const StallPlaces *places, Range range, FoundStall *stall);

/*
 * A thread that saturates passes through its idle call unseen, so it is known to be away only while
 * it does not run, or stays in one function for longer than luck allows. Narrows the stretch to
 * that part. False if there is none of that length. `samples` are the places' sums.
 */
bool culprit_narrow(const Watch *watch, const StallPlaces *places, const uint64_t *samples,
                    int64_t least_ns, Range *range);
