#include "common/stalls/finder.h"

#include "common/stalls/absences.h"
#include "common/stalls/culprit.h"

/* A stretch that no return follows may be the thread's shutdown, unless it is this long. */
#define LEAST_ENDLESS_NS NS_PER_SECOND
#define LATEST_TIME_NS (INT64_MAX / 4)
#define MOST_TIME_AWAY 0.75

enum {
	SIGHTINGS_A_ROUND = 1 << 20,
	MAX_OPEN_SIGHTINGS = 1024, /* of one thread; then those in the middle go */
	MAX_KEPT_POOLS = 4096,
	RECENT_PERIODS = 10,
};

struct StallFinder {
	StallFinderConfig config;
	StallPlaces *places;
	GHashTable *watches; /* by key */
	GHashTable *pools;   /* Habits, by idle site and name */
	size_t new_sightings;
	int64_t first_ns;
	int64_t last_ns;
};

static void watch_free(void *pointer)
{
	Watch *watch = pointer;

	g_array_unref(watch->sightings);
	idle_sites_clear(&watch->sites);
	g_free(watch);
}

StallFinder *stall_finder_new(const StallFinderConfig *config)
{
	StallFinder finder = {
		.config = *config,
		.places = stall_places_new(),
		.watches = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, watch_free),
		.pools = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, g_free),
		.first_ns = INT64_MAX,
	};

	return g_memdup2(&finder, sizeof finder);
}

void stall_finder_free(StallFinder *finder)
{
	if (!finder)
		return;
	g_hash_table_unref(finder->watches);
	g_hash_table_unref(finder->pools);
	stall_places_free(finder->places);
	g_free(finder);
}

StallPlaces *stall_finder_places(const StallFinder *finder)
{
	return finder->places;
}

void stall_finder_cover(StallFinder *finder, int64_t from_ns, int64_t to_ns)
{
	finder->first_ns = MIN(finder->first_ns, MAX(from_ns, 0));
	finder->last_ns = MAX(finder->last_ns, to_ns);
}

static uint32_t hash_without_digits(const char *name)
{
	uint32_t hash = 0;

	for (; *name; name++)
		if (!g_ascii_isdigit(*name))
			hash = hash * 33 + (uint8_t)*name;
	return hash;
}

static Watch *watch_of(StallFinder *finder, const SightedThread *thread)
{
	Watch *watch = g_hash_table_lookup(finder->watches, &thread->key);

	if (watch)
		return watch;
	watch = g_new(Watch, 1);
	*watch = (Watch){ .key = thread->key,
		          .name_hash = hash_without_digits(thread->name),
		          .first_ns = INT64_MAX,
		          .sightings = g_array_new(FALSE, FALSE, sizeof(Sighting)) };
	g_hash_table_insert(finder->watches, &watch->key, watch);
	return watch;
}

void stall_finder_add(StallFinder *finder, const SightedThread *thread, const Sighting *sighting)
{
	if (sighting->from_ns < 0 || sighting->from_ns > sighting->to_ns ||
	    sighting->to_ns > LATEST_TIME_NS)
		return;
	Watch *watch = watch_of(finder, thread);

	watch->period_ns = CLAMP(thread->period_ns, 0, NS_PER_SECOND);
	watch->tells_sleeps |= sighting->sleeps != SLEEPS_UNTOLD;
	/* The agent books some time without having seen the thread. */
	if (sighting->posture != SEEN_RUNNING &&
	    ((watch->tells_sleeps && sighting->sleeps == SLEEPS_UNTOLD) ||
	     stall_places_purpose(finder->places, sighting->place) == PURPOSE_UNSAMPLED))
		return;
	if (sighting->posture == SEEN_BLOCKED)
		idle_sites_count(&watch->sites, finder->places, sighting, watch->period_ns);
	else if (sighting->posture == SEEN_RUNNING)
		stall_places_count_sample(finder->places, sighting->place);
	watch->has_waits |= sighting->posture != SEEN_RUNNING;
	watch->first_ns = MIN(watch->first_ns, sighting->from_ns);
	watch->last_ns = MAX(watch->last_ns, sighting->to_ns);
	g_array_append_vals(watch->sightings, sighting, 1);
	stall_finder_cover(finder, sighting->from_ns, sighting->to_ns);
	if (++finder->new_sightings == SIGHTINGS_A_ROUND)
		stall_finder_judge(finder);
}

static Habit *find_pool(StallFinder *finder, const Watch *watch)
{
	uint64_t key = (uint64_t)watch->sites.main_site << 32 | watch->name_hash;
	Habit *pool = g_hash_table_lookup(finder->pools, &key);

	if (!pool && watch->sites.main_site)
		g_hash_table_insert(finder->pools, g_memdup2(&key, sizeof key),
		                    pool = g_new0(Habit, 1));
	return pool;
}

/* One thread's part in a round. */
typedef struct {
	Watch *watch;
	GArray *absences;
	guint open_index;
} Hearing;

static int64_t recent_ns(const Watch *watch)
{
	return RECENT_PERIODS * watch->period_ns;
}

/* From how long its absences are stalls, or -1 if it has no idle wait that it usually returns to.
 */
static int64_t least_stall_ns(const StallFinder *finder, const Hearing *hearing)
{
	const Watch *watch = hearing->watch;
	const Habit *habit = watch->habit.returns < HABIT_LEAST_RETURNS && watch->pool
	                             ? watch->pool
	                             : &watch->habit;
	int64_t least_ns = MAX(finder->config.least_ns, habit_unusual_ns(habit));

	if (habit->returns < HABIT_LEAST_RETURNS)
		return -1;
	if (watch->busy_poll)
		return finder->config.least_ns;
	/* A thread that seldom runs has few samples of the clock, and may be older than its first.
	 */
	int64_t since_ns = watch->has_waits ? watch->first_ns : finder->first_ns;
	double away_ns = habit_time_away_ns(&watch->habit, least_ns);

	return away_ns > MOST_TIME_AWAY * (double)(watch->last_ns - since_ns) ? -1 : least_ns;
}

static void report(const StallFinder *finder, const Watch *watch, Absence absence, int64_t least_ns)
{
	const Sighting *last = watch_sighting(watch, absence.range.end - 1);
	FoundStall stall = { watch->key, range_start_ns(watch, absence.range),
		             MIN(range_end_ns(watch, absence.range), finder->last_ns),
		             .is_open = absence.is_open };
	bool is_last = absence.range.end == watch->sightings->len && !last->ends_exactly;

	stall.is_unfinished = is_last && finder->last_ns - last->to_ns <= recent_ns(watch);
	if (stall.is_unfinished || (is_last && watch->has_waits))
		least_ns = MAX(least_ns, LEAST_ENDLESS_NS);
	if (stall.end_ns - stall.start_ns < least_ns)
		return;
	PlaceId place = culprit_find(watch, finder->places, absence.range, &stall);

	if (!stall_places_get(finder->places, place).is_background)
		finder->config.found(finder->config.context, &stall);
}

/* `samples` are the places' sums, which are made when a thread first needs them. */
static void report_all(const StallFinder *finder, const Hearing *hearing, uint64_t **samples)
{
	const Watch *watch = hearing->watch;
	int64_t least_ns = hearing->absences->len ? least_stall_ns(finder, hearing) : -1;

	if (least_ns < 0)
		return;
	if (watch->busy_poll && !*samples)
		*samples = stall_places_sum_samples(finder->places);
	for (guint i = 0; i < hearing->absences->len; i++) {
		Absence absence = g_array_index(hearing->absences, Absence, i);

		if (!watch->busy_poll ||
		    culprit_narrow(watch, finder->places, *samples, least_ns, &absence.range))
			report(finder, watch, absence, least_ns);
	}
}

/* Drops every other sighting that stands for an instant and tells of no sleep. */
static void thin_out(GArray *sightings)
{
	Sighting *all = (Sighting *)sightings->data;
	guint count = 1;

	for (guint i = 1; i < sightings->len; i++) {
		Sighting *last = &all[count - 1];
		bool is_same = all[i].sleeps == SLEEPS_NONE && all[i].place == last->place &&
		               all[i].posture == last->posture;

		if (is_same || (i % 2 && i + 1 < sightings->len && all[i].sleeps == SLEEPS_NONE &&
		                all[i].from_ns == all[i].to_ns))
			last->to_ns = all[i].to_ns;
		else
			all[count++] = all[i];
	}
	g_array_set_size(sightings, count);
}

static void keep_open_absence(const Hearing *hearing)
{
	Watch *watch = hearing->watch;
	GArray *all = watch->sightings;
	guint judged = hearing->open_index;

	if (judged)
		watch->judged_ns = watch_sighting(watch, judged - 1)->to_ns;
	watch->sightings = g_array_new(FALSE, FALSE, sizeof(Sighting));
	if (judged < all->len)
		g_array_append_vals(watch->sightings, &g_array_index(all, Sighting, judged),
		                    all->len - judged);
	g_array_unref(all);
	for (guint before = G_MAXUINT;
	     watch->sightings->len > MAX_OPEN_SIGHTINGS && watch->sightings->len < before;) {
		before = watch->sightings->len;
		thin_out(watch->sightings);
	}
	/* It has slept again and again, and never in its idle wait. */
	if (watch->sightings->len > MAX_OPEN_SIGHTINGS)
		g_array_remove_range(watch->sightings, 0,
		                     watch->sightings->len - MAX_OPEN_SIGHTINGS);
	watch->linked = watch->sightings->len;
}

static Hearing begin_hearing(StallFinder *finder, Watch *watch)
{
	Hearing hearing = { watch, g_array_new(FALSE, FALSE, sizeof(Absence)), 0 };

	absences_prepare(watch, finder->places);
	watch->pool = find_pool(finder, watch);
	hearing.open_index =
		absences_cut(watch, finder->places, finder->config.least_ns, hearing.absences);
	for (guint i = 0; finder->config.is_idle && i < watch->sightings->len; i++)
		if (watch_sighting(watch, i)->is_idle)
			finder->config.is_idle(finder->config.context,
			                       watch_sighting(watch, i)->tag);
	return hearing;
}

void stall_finder_judge(StallFinder *finder)
{
	g_autoptr(GArray) hearings = g_array_new(FALSE, FALSE, sizeof(Hearing));
	g_autofree uint64_t *samples = NULL;
	GHashTableIter iterator;
	Watch *watch;

	/* A pool's habit must be complete before any of its threads is judged. */
	g_hash_table_iter_init(&iterator, finder->watches);
	while (g_hash_table_iter_next(&iterator, NULL, (void **)&watch)) {
		Hearing hearing = begin_hearing(finder, watch);

		g_array_append_val(hearings, hearing);
	}
	for (guint i = 0; i < hearings->len; i++) {
		const Hearing *hearing = &g_array_index(hearings, Hearing, i);

		report_all(finder, hearing, &samples);
		keep_open_absence(hearing);
		g_array_unref(hearing->absences);
	}
	finder->new_sightings = 0;
}

static gboolean is_silent(G_GNUC_UNUSED void *key, void *watch, void *since_ns)
{
	return ((const Watch *)watch)->last_ns < *(const int64_t *)since_ns;
}

void stall_finder_forget(StallFinder *finder, int64_t silent_since_ns)
{
	g_hash_table_foreach_remove(finder->watches, is_silent, &silent_since_ns);
	/* Each round finds a thread's pool anew. */
	if (g_hash_table_size(finder->pools) > MAX_KEPT_POOLS)
		g_hash_table_remove_all(finder->pools);
}
