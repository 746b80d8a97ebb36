/*
 * An absence never has a return inside it, unless luck has hidden one. With waits, a return is a
 * sighting in the idle wait, and a sleep that was not seen is taken for one too, unless the waits
 * around it are surely of another kind. Without waits, every sleep is a return.
 */
#include "common/stalls/absences.h"

#include <math.h>

#include "common/base/clock.h"
#include "common/stalls/saturation.h"

#define LONGEST_EDGE_NS (50 * NS_PER_MS)
#define NEIGHBOUR_PERIODS 2.5
/* From a moment to the next tick of either of a CPU's clocks, on average. */
#define TICK_DELAY_PERIODS 0.65

typedef struct {
	Watch *watch;
	int64_t least_ns;
	GArray *long_ones;
} Cutting;

static int compare_times(const void *left, const void *right)
{
	const Sighting *a = left, *b = right;

	return (a->to_ns > b->to_ns) - (a->to_ns < b->to_ns);
}

static Link link_between(const Watch *watch, const Sighting *before, const Sighting *after)
{
	double gap_ns = (double)(after->from_ns - before->to_ns);
	double near_ns = NEIGHBOUR_PERIODS * (double)watch->period_ns;
	Sleeps unseen = after->posture == SEEN_RUNNING ? SLEEPS_ONE : SLEEPS_FEW;

	if (after->sleeps != SLEEPS_UNTOLD && after->sleeps < unseen)
		return LINK_SOLID;
	if (gap_ns > NS_PER_SECOND + 10 * near_ns)
		return LINK_NONE;
	if (after->sleeps != SLEEPS_UNTOLD || gap_ns > near_ns)
		return LINK_SLEPT;
	bool is_same_wait = after->posture != SEEN_RUNNING && after->place == before->place &&
	                    (double)(after->to_ns - after->from_ns) > near_ns;

	return is_same_wait ? LINK_SOLID : LINK_GUESSED;
}

void absences_prepare(Watch *watch, StallPlaces *places)
{
	g_array_sort(watch->sightings, compare_times);
	idle_sites_choose(&watch->sites, places);
	for (guint i = 0; i < watch->sightings->len; i++) {
		Sighting *sighting = watch_sighting(watch, i);

		sighting->is_idle = sighting->posture == SEEN_BLOCKED &&
		                    idle_sites_contain(&watch->sites, places, sighting);
		/* A wait's first sample may have time from other waits of its kind. */
		if (i)
			sighting->from_ns = MAX(sighting->from_ns, sighting[-1].to_ns);
		sighting->link = i ? link_between(watch, sighting - 1, sighting) : LINK_NONE;
		if (i >= watch->linked && sighting->sleeps == SLEEPS_UNTOLD) {
			watch->untold_links++;
			watch->guessed_links += sighting->link == LINK_GUESSED;
		}
	}
	saturation_look_for(watch, places);
}

static int64_t edge_ns(const Watch *watch, int64_t gap_ns)
{
	int64_t tick_ns = (int64_t)(TICK_DELAY_PERIODS * (double)watch->period_ns);

	if (gap_ns < 0)
		return 0;
	return MIN(gap_ns / 2, watch->has_waits && gap_ns < 2 * LONGEST_EDGE_NS ? gap_ns : tick_ns);
}

int64_t range_start_ns(const Watch *watch, Range range)
{
	const Sighting *first = watch_sighting(watch, range.begin);
	int64_t before_ns = range.begin ? first[-1].to_ns : watch->judged_ns;

	return first->from_ns - edge_ns(watch, first->from_ns - before_ns);
}

int64_t range_end_ns(const Watch *watch, Range range)
{
	const Sighting *last = watch_sighting(watch, range.end - 1);
	int64_t after_ns = range.end < watch->sightings->len ? last[1].from_ns : INT64_MAX;

	return last->to_ns + (last->ends_exactly ? 0 : edge_ns(watch, after_ns - last->to_ns));
}

static int64_t length_ns(const Watch *watch, Range range)
{
	return MAX(range_end_ns(watch, range) - range_start_ns(watch, range), 0);
}

static void count_absence(Watch *watch, Range range)
{
	habit_add_absence(&watch->habit, length_ns(watch, range));
	if (watch->pool)
		habit_add_absence(watch->pool, length_ns(watch, range));
}

static void count_returns(Watch *watch, uint64_t count)
{
	watch->habit.returns += count;
	if (watch->pool)
		watch->pool->returns += count;
}

/* What comes before a thread's loop has begun to turn is its start-up. */
static void offer(const Cutting *cutting, Absence absence)
{
	const Watch *watch = cutting->watch;

	if (watch->habit.returns >= (watch->has_waits ? 1 : HABIT_LEAST_RETURNS) &&
	    length_ns(watch, absence.range) >= cutting->least_ns)
		g_array_append_val(cutting->long_ones, absence);
}

static bool is_new_wait(const Sighting *sighting)
{
	return sighting->sleeps == SLEEPS_UNTOLD ? sighting->link != LINK_SOLID
	                                         : sighting->sleeps != SLEEPS_NONE;
}

/* How unlikely it is, as a logarithm, that so many sightings have all missed the idle wait. */
static double weigh_evidence(const Watch *watch, Range range, bool *waits_elsewhere)
{
	unsigned waits = 0, guesses = 0;

	for (guint i = range.begin; i < range.end; i++) {
		const Sighting *sighting = watch_sighting(watch, i);

		waits += sighting->posture == SEEN_BLOCKED && is_new_wait(sighting);
		guesses += i > range.begin && sighting->link == LINK_GUESSED;
	}
	*waits_elsewhere = waits > 0;
	if (waits)
		return waits * -log(watch->sites.share_elsewhere);
	if (!guesses || watch->has_waits)
		return 0;
	return guesses * -log((double)watch->guessed_links / (double)watch->untold_links);
}

/* No return has been seen inside it. */
static void take_excursion(const Cutting *cutting, Range whole, bool is_open)
{
	Watch *watch = cutting->watch;
	bool waits_elsewhere;

	if (whole.begin == whole.end)
		return;
	bool is_one = weigh_evidence(watch, whole, &waits_elsewhere) > SURE_EVIDENCE;
	bool is_usual_as_one = is_one || waits_elsewhere || !watch->has_waits;

	if (!is_open && is_usual_as_one)
		count_absence(watch, whole);
	for (Range part = { whole.begin, whole.begin + 1 }; part.end <= whole.end; part.end++) {
		Link link =
			part.end < whole.end ? watch_sighting(watch, part.end)->link : LINK_NONE;
		/* Where waits are recorded, neighbours in time have none between them. */
		bool is_joined = link == LINK_SOLID || (link == LINK_GUESSED && watch->has_waits);

		if (is_joined || (is_one && link != LINK_NONE))
			continue;
		if (!is_open && !is_usual_as_one)
			count_absence(watch, part);
		offer(cutting, (Absence){ part, is_open });
		part.begin = part.end;
	}
}

static unsigned least_sleeps(Sleeps sleeps)
{
	return sleeps == SLEEPS_MANY ? MANY_SLEEPS : sleeps == SLEEPS_FEW ? 2 : 1;
}

guint absences_cut(Watch *watch, const StallPlaces *places, int64_t least_ns, GArray *long_ones)
{
	Cutting cutting = { watch, least_ns, long_ones };
	guint begin = 0;

	for (guint i = 0; i < watch->sightings->len; i++) {
		const Sighting *sighting = watch_sighting(watch, i);
		bool has_slept = !watch->has_waits && sighting->sleeps != SLEEPS_NONE &&
		                 sighting->link >= LINK_SLEPT && (i || !watch->linked);
		bool is_back = sighting->is_idle ||
		               (watch->busy_poll && saturation_is_polling(places, sighting));

		if (!is_back && !has_slept && sighting->link != LINK_NONE)
			continue;
		take_excursion(&cutting, (Range){ begin, i }, false);
		begin = i + is_back;
		if (has_slept)
			count_returns(watch, least_sleeps(sighting->sleeps));
		else if (sighting->is_idle)
			count_returns(watch, is_new_wait(sighting) || !watch->habit.returns);
	}
	take_excursion(&cutting, (Range){ begin, watch->sightings->len }, true);
	return begin;
}
