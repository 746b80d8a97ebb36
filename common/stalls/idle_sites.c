/*
 * A thread has a few places where it waits regularly. The one nearest to the root is its loop's
 * own, and the deeper ones are part of its work. A mutex, a disk or a stop is never idleness.
 */
#include "common/stalls/idle_sites.h"

enum {
	MAX_SITES = 64, /* then the one with the least time gives way */
	REGULAR_WAITS = 3,
	REGULAR_PERCENT = 5,
	LIBRARY_DEPTH = 2, /* the frames between a loop and its system call */
};

typedef struct {
	PlaceId place; /* of the user's frames */
	WaitPurpose purpose;
	uint64_t waits;
	int64_t time_ns;
	bool is_idle;
} Site;

#define FOR_EACH_SITE(all, site) \
	for (__auto_type(site) = (Site *)(all)->data; \
	     (site) && (site) < (Site *)(all)->data + (all)->len; (site)++)

void idle_sites_clear(IdleSites *sites)
{
	g_clear_pointer(&sites->sites, g_array_unref);
}

static bool may_be_idle(StallPlaces *places, const Sighting *sighting)
{
	return !sighting->is_uninterruptible &&
	       stall_places_purpose(places, sighting->place) <= PURPOSE_SEMAPHORE;
}

static Site *find_site(const IdleSites *sites, PlaceId place)
{
	FOR_EACH_SITE (sites->sites, site)
		if (site->place == place)
			return site;
	return NULL;
}

static Site *add_site(IdleSites *sites, Site added)
{
	if (sites->sites->len < MAX_SITES)
		g_array_set_size(sites->sites, sites->sites->len + 1);
	Site *least = (Site *)sites->sites->data;

	FOR_EACH_SITE (sites->sites, site)
		if (site->time_ns < least->time_ns)
			least = site;
	*least = added;
	return least;
}

void idle_sites_count(IdleSites *sites, StallPlaces *places, const Sighting *sighting,
                      int64_t period_ns)
{
	bool is_new = sighting->sleeps != SLEEPS_NONE;
	int64_t time_ns = sighting->to_ns - sighting->from_ns + is_new * period_ns + 1;
	PlaceId place = stall_places_get(places, sighting->place).user_part;

	sites->sites = sites->sites ?: g_array_new(FALSE, TRUE, sizeof(Site));
	sites->waits += is_new;
	if (!may_be_idle(places, sighting))
		return;
	Site *site = find_site(sites, place)
	                     ?: add_site(sites, (Site){ .place = place,
	                                                .purpose = stall_places_purpose(
								places, sighting->place) });

	site->waits += is_new;
	/* Only a hand-made input could overflow them. */
	if (__builtin_add_overflow(sites->time_ns, time_ns, &sites->time_ns))
		sites->time_ns = INT64_MAX;
	else
		site->time_ns += time_ns;
}

static bool is_regular(const IdleSites *sites, const Site *site)
{
	return site->waits >= REGULAR_WAITS &&
	       (site->waits * 100 >= sites->waits * REGULAR_PERCENT ||
	        site->time_ns > sites->time_ns / 2);
}

static unsigned depth_of(const StallPlaces *places, const Site *site)
{
	return stall_places_get(places, site->place).depth;
}

static const Site *find_main_site(const IdleSites *sites, const StallPlaces *places)
{
	const Site *regular = NULL, *longest = NULL;

	FOR_EACH_SITE (sites->sites, site) {
		bool is_semaphore = site->purpose == PURPOSE_RAW_SEMAPHORE ||
		                    site->purpose == PURPOSE_SEMAPHORE;

		if (is_regular(sites, site) && site->purpose == PURPOSE_IDLE)
			return site;
		if (is_regular(sites, site) &&
		    (!regular || depth_of(places, site) < depth_of(places, regular)))
			regular = site;
		/* One long wait for a semaphore may be a deadlock. */
		if (!is_semaphore && (!longest || site->time_ns > longest->time_ns))
			longest = site;
	}
	return regular ?: longest;
}

/* Such as the same wait with a timeout. */
static bool is_beside(const StallPlaces *places, const Site *site, const Site *main)
{
	unsigned shared =
		stall_places_get(places, stall_places_shared(places, site->place, main->place))
			.depth;

	return main->purpose != PURPOSE_IDLE && site->purpose == main->purpose &&
	       depth_of(places, site) <= depth_of(places, main) + 1 &&
	       depth_of(places, main) <= shared + LIBRARY_DEPTH;
}

void idle_sites_choose(IdleSites *sites, const StallPlaces *places)
{
	uint64_t idle_waits = 0;

	if (!sites->sites)
		return;
	const Site *main = find_main_site(sites, places);

	FOR_EACH_SITE (sites->sites, site) {
		site->is_idle = site == main || site->purpose == PURPOSE_IDLE ||
		                (main && is_regular(sites, site) && is_beside(places, site, main));
		idle_waits += site->is_idle ? site->waits : 0;
	}
	sites->main_site = main ? main->place : 0;
	sites->share_elsewhere =
		(double)(sites->waits - idle_waits + 1) / (double)(sites->waits + 1);
}

bool idle_sites_contain(const IdleSites *sites, StallPlaces *places, const Sighting *sighting)
{
	const Site *site = find_site(sites, stall_places_get(places, sighting->place).user_part);

	return site && site->is_idle && may_be_idle(places, sighting);
}
