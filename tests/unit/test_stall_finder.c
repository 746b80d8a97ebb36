/* The finder in many small rounds, as the agent uses it. tests/e2e/test_stalls.py has the rules. */
#include "tests/unit/unit.h"

#include "common/stalls/finder.h"

enum { PERIOD_MS = 10, START_MS = 1000, IDLE = 1, WORK, SLOW, LOCK };

typedef struct {
	StallFinder *finder;
	PlaceId places[LOCK + 1];
	GString *closed; /* "START+LENGTH:TAG " for each stall */
	FoundStall open;
	int64_t now_ms;
	unsigned round_size, count;
} Run;

static void note_stall(void *context, const FoundStall *stall)
{
	Run *run = context;

	if (stall->is_open)
		run->open = *stall;
	else
		g_string_append_printf(run->closed, "%d+%d:%u ", (int)(stall->start_ns / NS_PER_MS),
		                       (int)((stall->end_ns - stall->start_ns) / NS_PER_MS),
		                       stall->tag);
}

static void begin(Run *run, unsigned round_size)
{
	static const char *const names[] = {
		[IDLE] = "epoll_wait", "serve", "rehash", "pthread_mutex_lock"
	};

	*run = (Run){ .closed = g_string_new(""), .now_ms = START_MS, .round_size = round_size };
	run->finder = stall_finder_new(
		&(StallFinderConfig){ USUAL_LEAST_STALL_NS, note_stall, NULL, run });
	StallPlaces *places = stall_finder_places(run->finder);

	for (int tag = IDLE; tag <= LOCK; tag++)
		run->places[tag] =
			stall_places_add(places, stall_places_add(places, 0, "main", "", false),
		                         names[tag], "", false);
}

/* Gives the stalls that have ended. */
static char *end(Run *run)
{
	stall_finder_judge(run->finder);
	stall_finder_free(run->finder);
	return g_string_free(run->closed, FALSE);
}

static void stay(Run *run, uint32_t tag, int periods)
{
	bool is_wait = tag == IDLE || tag == LOCK;

	for (int i = 0; i < periods; i++) {
		Sighting sighting = sighting_of_wait((run->now_ms += PERIOD_MS) * NS_PER_MS,
		                                     is_wait * PERIOD_MS * NS_PER_MS,
		                                     is_wait && !i ? SLEEPS_ONE : SLEEPS_NONE);

		sighting.place = run->places[tag];
		sighting.tag = tag;
		sighting.posture = is_wait ? SEEN_BLOCKED : SEEN_RUNNING;
		stall_finder_add(run->finder, &(SightedThread){ 1, "loop", PERIOD_MS * NS_PER_MS },
		                 &sighting);
		if (++run->count % run->round_size == 0)
			stall_finder_judge(run->finder);
	}
}

static void turn(Run *run, int times)
{
	for (int i = 0; i < times; i++) {
		stay(run, WORK, 1);
		stay(run, IDLE, 3);
	}
}

static char *find_in_random_life(uint32_t seed, unsigned round_size, unsigned *planted)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(seed);
	Run run;

	begin(&run, round_size);
	for (*planted = 0; *planted < 1 + seed % 5; ++*planted) {
		turn(&run, g_rand_int_range(random, 30, 60));
		stay(&run, g_rand_boolean(random) ? SLOW : LOCK, g_rand_int_range(random, 12, 200));
	}
	turn(&run, 2);
	return end(&run);
}

TEST(the_size_of_the_rounds_changes_nothing)
{
	for (uint32_t seed = 0; seed < 100; seed++) {
		unsigned planted;
		g_autofree char *at_once = find_in_random_life(seed, UINT_MAX, &planted);
		g_autofree char *by_rounds = find_in_random_life(seed, 1 + seed, &planted);
		g_auto(GStrv) stalls = g_strsplit(at_once, " ", 0);

		assert_int_equal(g_strv_length(stalls), planted + 1);
		assert_string_equal(by_rounds, at_once);
	}
}

TEST(a_stall_of_many_rounds_keeps_its_start_and_is_told_while_it_lasts)
{
	Run run;

	begin(&run, 80);
	turn(&run, 5000);
	stay(&run, SLOW, 8000);
	assert_true(run.open.is_unfinished);
	assert_int_equal(run.open.start_ns, 201005 * NS_PER_MS);
	turn(&run, 2);
	g_autofree char *stalls = end(&run);

	assert_string_equal(stalls, "201005+80010:3 ");
}

RUN_TESTS(cmocka_unit_test(the_size_of_the_rounds_changes_nothing),
          cmocka_unit_test(a_stall_of_many_rounds_keeps_its_start_and_is_told_while_it_lasts))
