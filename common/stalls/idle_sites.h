/* Where one thread has been found blocked, and which of those places are its idle wait. */
#pragma once

#include "common/stalls/sighting.h"

/* Start from all zeros. */
typedef struct {
	GArray *sites;
	uint64_t waits; /* that have been seen */
	int64_t time_ns;

	/* Set by idle_sites_choose(). */
	PlaceId main_site;
	double share_elsewhere; /* of the waits */
} IdleSites;

void idle_sites_clear(IdleSites *sites);

/* These two take only a blocked thread's sighting. */
void idle_sites_count(IdleSites *sites, StallPlaces *places, const Sighting *sighting,
                      int64_t period_ns);
bool idle_sites_contain(const IdleSites *sites, StallPlaces *places, const Sighting *sighting);

/* By all that has been counted so far. */
void idle_sites_choose(IdleSites *sites, const StallPlaces *places);
