/*
 * The clock may find the loop in a poll that does not sleep. But that can have less than a
 * hundredth of the time, so a loop also counts if it is nearly always found at work, although it
 * keeps sleeping.
 */
#include "common/stalls/saturation.h"

/* A loop that works a third of the time reaches this sum about as seldom as SURE_EVIDENCE asks. */
#define SURE_LOAD 20.0

bool saturation_is_polling(const StallPlaces *places, const Sighting *sighting)
{
	return sighting->posture == SEEN_RUNNING && stall_places_get(places, sighting->place).polls;
}

static bool has_work(const StallPlaces *places, const Sighting *sighting)
{
	return sighting->posture != SEEN_BLOCKED &&
	       !stall_places_get(places, sighting->place).polls;
}

/* Whether three sightings show work, a poll and more work, with no sleep. */
static bool shows_sleepless_poll(const StallPlaces *places, const Sighting *three)
{
	return three[1].link == LINK_SOLID && three[2].link == LINK_SOLID &&
	       has_work(places, &three[0]) && saturation_is_polling(places, &three[1]) &&
	       has_work(places, &three[2]);
}

/* The sum grows while it is at work for more than half of the time. A stall adds nothing. */
static void weigh_load(Watch *watch, const Sighting *sighting)
{
	Load *load = &watch->load;

	if (sighting->posture == SEEN_BLOCKED)
		return;
	/* One that came late can be older than the last round's. */
	int64_t gap_ns = MAX(sighting->from_ns - load->at_work_ns, 0);
	double periods = (double)gap_ns / (double)MAX(watch->period_ns, 1);

	if (sighting->link >= LINK_SLEPT || sighting[-1].posture == SEEN_BLOCKED)
		load->sum = MAX(load->sum + 2 - periods, 0);
	load->at_work_ns = sighting->to_ns;
}

void saturation_look_for(Watch *watch, const StallPlaces *places)
{
	for (guint i = MAX(watch->linked, 1); i < watch->sightings->len; i++) {
		const Sighting *sighting = watch_sighting(watch, i);

		if (stall_places_get(places, sighting->place).polls &&
		    (sighting->is_idle || !watch->has_waits))
			watch->load.poll = sighting->place;
		weigh_load(watch, sighting);
		if (i >= 2 && shows_sleepless_poll(places, sighting - 2))
			watch->busy_poll = sighting[-1].place;
		else if (!watch->busy_poll && watch->load.sum > SURE_LOAD)
			watch->busy_poll = watch->load.poll;
	}
}
