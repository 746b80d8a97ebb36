/*
 * Finds stalls: stretches in which a thread that usually comes back to its idle wait stays away.
 * It takes samples as they come, and its memory follows threads and distinct stacks.
 * docs/stalls.md has the rules.
 */
#pragma once

#include "common/base/clock.h"
#include "common/stalls/sighting.h"

#define USUAL_LEAST_STALL_NS (100 * NS_PER_MS)

typedef struct {
	int64_t least_ns; /* of a stall */
	void (*found)(void *context, const FoundStall *stall);
	void (*is_idle)(void *context, uint32_t tag); /* for each such sighting. May be NULL */
	void *context;
} StallFinderConfig;

typedef struct StallFinder StallFinder;

StallFinder *stall_finder_new(const StallFinderConfig *config);
void stall_finder_free(StallFinder *finder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(StallFinder, stall_finder_free)

/* For the sightings' stacks. They only grow: begin a new finder when there are too many. */
StallPlaces *stall_finder_places(const StallFinder *finder);

/* Between two rounds they may come in any order. After a million it holds a round by itself. */
void stall_finder_add(StallFinder *finder, const SightedThread *thread, const Sighting *sighting);

/* Says that this time was recorded, even if it has no sighting. */
void stall_finder_cover(StallFinder *finder, int64_t from_ns, int64_t to_ns);

/*
 * A round: judges the sightings so far, by all that it has ever seen, and reports the stalls. One
 * that `is_open` is reported in each round, with about the same start, until it is not.
 */
void stall_finder_judge(StallFinder *finder);

/* After a round, forgets the threads that have not been seen since that time. */
void stall_finder_forget(StallFinder *finder, int64_t silent_since_ns);
