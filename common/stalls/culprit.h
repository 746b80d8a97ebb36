/* Where a thread spent an absence. */
#pragma once

#include "common/stalls/watch.h"

/* Gives the place that stands for most of it. Sets the stall's tag, and whether it is starved. */
PlaceId culprit_find(const Watch *watch, const StallPlaces *places, Range range, FoundStall *stall);

/* A new table by PlaceId: how many of the thread's samples of the clock are at or below it. */
GHashTable *culprit_count_samples(const Watch *watch, const StallPlaces *places);

/*
 * A thread that saturates passes through its idle call unseen, so it is known to be away only while
 * it does not run, or stays in one function for longer than luck allows. Narrows the stretch to
 * that part. False if there is none of that length.
 */
bool culprit_narrow(const Watch *watch, const StallPlaces *places, GHashTable *sample_counts,
                    int64_t least_ns, Range *range);
