#include "common/stalls/culprit.h"

#include <math.h>

#include "common/stalls/absences.h"

typedef struct {
	double total_ns;
	double self_ns;
	PlaceId heaviest_child;
	double child_ns;
	const Sighting *longest; /* of those that end here */
} Weight;

static double weigh(const Watch *watch, const Sighting *sighting)
{
	return (double)(sighting->to_ns - sighting->from_ns) + (double)watch->period_ns;
}

static Weight *weight_at(GHashTable *weights, PlaceId place)
{
	Weight *weight = g_hash_table_lookup(weights, GUINT_TO_POINTER(place));

	if (!weight)
		g_hash_table_insert(weights, GUINT_TO_POINTER(place), weight = g_new0(Weight, 1));
	return weight;
}

static void add_weight(GHashTable *weights, const StallPlaces *places, const Sighting *sighting,
                       double time_ns)
{
	Weight *weight = weight_at(weights, sighting->place);
	const Sighting *longest = weight->longest;

	weight->self_ns += time_ns;
	if (!longest || sighting->to_ns - sighting->from_ns >= longest->to_ns - longest->from_ns)
		weight->longest = sighting;
	for (PlaceId at = sighting->place; at; at = stall_places_get(places, at).parent) {
		Weight *parent = weight_at(weights, stall_places_get(places, at).parent);

		weight->total_ns += time_ns;
		if (weight->total_ns > parent->child_ns) {
			parent->heaviest_child = at;
			parent->child_ns = weight->total_ns;
		}
		weight = parent;
	}
}

/* It follows the heaviest callee down from the root. NULL if none has that posture. */
static const Sighting *find_heaviest(const Watch *watch, const StallPlaces *places, Range range,
                                     Posture posture)
{
	g_autoptr(GHashTable) weights = g_hash_table_new_full(NULL, NULL, NULL, g_free);

	for (guint i = range.begin; i < range.end; i++) {
		const Sighting *sighting = watch_sighting(watch, i);

		if (sighting->posture == posture)
			add_weight(weights, places, sighting, weigh(watch, sighting) + 1);
	}
	const Weight *weight = weight_at(weights, 0);

	while (weight->child_ns > weight->self_ns)
		weight = weight_at(weights, weight->heaviest_child);
	return weight->longest;
}

PlaceId culprit_find(const Watch *watch, const StallPlaces *places, Range range, FoundStall *stall)
{
	double time_ns[POSTURE_COUNT] = { 0 };
	Posture most = watch_sighting(watch, range.begin)->posture;

	for (guint i = range.begin; i < range.end; i++) {
		const Sighting *sighting = watch_sighting(watch, i);

		time_ns[sighting->posture] += weigh(watch, sighting);
		if (time_ns[sighting->posture] > time_ns[most])
			most = sighting->posture;
	}
	const Sighting *heaviest = find_heaviest(watch, places, range, most);

	stall->tag = heaviest->tag;
	stall->is_starved = !watch->has_waits &&
	                    2 * time_ns[SEEN_RUNNING] < (double)(stall->end_ns - stall->start_ns);
	return heaviest->place;
}

static bool lasts(const Watch *watch, Range range, int64_t least_ns)
{
	return range.begin < range.end &&
	       range_end_ns(watch, range) - range_start_ns(watch, range) >= least_ns;
}

/* Between two turns in the queue it may have run, and served. */
static bool is_queued_again(const Sighting *sighting)
{
	return sighting->posture == SEEN_RUNNABLE && sighting[-1].posture == SEEN_RUNNABLE &&
	       sighting->sleeps != SLEEPS_NONE;
}

/* From the first to the last long time in which it did not run. */
static bool narrow_to_waits(const Watch *watch, int64_t least_ns, Range *range)
{
	Range found = { 0 };

	for (guint begin = range->begin, i = begin; i <= range->end; i++) {
		bool is_waiting =
			i < range->end && watch_sighting(watch, i)->posture != SEEN_RUNNING;

		if (is_waiting && (i == begin || !is_queued_again(watch_sighting(watch, i))))
			continue;
		Range waits = { begin, i };

		if (lasts(watch, waits, least_ns))
			found = (Range){ found.end ? found.begin : waits.begin, waits.end };
		begin = i + !is_waiting;
	}
	if (found.end)
		*range = found;
	return found.end;
}

/* The run with the most samples of the clock that are at least that deep. Gives their number. */
static unsigned find_longest_run(const Watch *watch, Range within, const uint16_t *depths,
                                 unsigned depth, Range *longest)
{
	unsigned most = 0, count = 0;

	for (guint begin = within.begin, i = begin; i < within.end; i++) {
		if (depths[i - within.begin] < depth) {
			begin = i + 1;
			count = 0;
		} else if (watch_sighting(watch, i)->posture == SEEN_RUNNING && ++count > most) {
			most = count;
			*longest = (Range){ begin, i + 1 };
		}
	}
	return most;
}

static bool narrow_to_function(const Watch *watch, const StallPlaces *places,
                               const uint64_t *counts, int64_t least_ns, Range *range)
{
	Range within = *range, run = within;
	const Sighting *heaviest = find_heaviest(watch, places, within, SEEN_RUNNING);
	g_autofree uint16_t *depths = g_new(uint16_t, within.end - within.begin);
	double best = SURE_EVIDENCE;

	if (!heaviest)
		return false;
	for (guint i = within.begin; i < within.end; i++)
		depths[i - within.begin] =
			stall_places_get(
				places, stall_places_shared(places, watch_sighting(watch, i)->place,
		                                            heaviest->place))
				.depth;
	/* Its share is of all threads that run this loop. */
	PlaceId loop = stall_places_shared(places, heaviest->place, watch->busy_poll);

	for (PlaceId at = heaviest->place; loop && at != loop;
	     at = stall_places_get(places, at).parent) {
		unsigned samples = find_longest_run(watch, within, depths,
		                                    stall_places_get(places, at).depth, &run);
		double evidence = samples * -log((double)counts[at] / (double)counts[loop]);

		if (evidence > best && lasts(watch, run, least_ns)) {
			best = evidence;
			*range = run;
		}
	}
	return best > SURE_EVIDENCE;
}

bool culprit_narrow(const Watch *watch, const StallPlaces *places, const uint64_t *samples,
                    int64_t least_ns, Range *range)
{
	Range waits = *range;
	bool has_waits = narrow_to_waits(watch, least_ns, &waits);

	if (!narrow_to_function(watch, places, samples, least_ns, range))
		*range = waits;
	else if (has_waits)
		*range = (Range){ MIN(range->begin, waits.begin), MAX(range->end, waits.end) };
	else
		return true;
	return has_waits;
}
