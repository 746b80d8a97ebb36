#include "converter/transform/stall_search.h"

#include "common/stalls/finder.h"
#include "converter/profile/wait_state.h"

struct StallSearch {
	Profile *profile;
	StallFinder *finder;
	GArray *places; /* of PlaceId by StackId; 0 until it is needed */
	GArray *path;   /* scratch */
	bool is_last_round;
};

static int compare_stalls(const void *left, const void *right)
{
	const Stall *a = left, *b = right;
	int64_t longer = (b->end_ns - b->start_ns) - (a->end_ns - a->start_ns);
	int64_t order = longer ?: a->start_ns - b->start_ns ?: (int64_t)a->sample - b->sample;

	return (order > 0) - (order < 0);
}

static void keep_longest(Timeline *timeline)
{
	guint kept = MIN(timeline->stalls->len, TIMELINE_MAX_STALLS);

	g_array_sort(timeline->stalls, compare_stalls);
	timeline->dropped_stalls += timeline->stalls->len - kept;
	g_array_set_size(timeline->stalls, kept);
}

static void add_stall(void *context, const FoundStall *found)
{
	const StallSearch *search = context;
	Timeline *timeline = search->profile->timeline;
	Stall stall = { MAX(found->start_ns, profile_selected_from_ns(search->profile)),
		        found->end_ns, found->tag, found->is_unfinished, found->is_starved };

	if (stall.sample && (!found->is_open || search->is_last_round))
		g_array_append_val(timeline->stalls, stall);
	if (timeline->stalls->len == 2 * TIMELINE_MAX_STALLS)
		keep_longest(timeline);
}

static void mark_idle(void *search, uint32_t sample)
{
	if (sample)
		timeline_set_idle(((StallSearch *)search)->profile->timeline, sample);
}

static PlaceId place_of(StallSearch *search, StackId stack)
{
	const Profile *profile = search->profile;

	if (search->places->len <= stack)
		g_array_set_size(search->places, profile->stacks.count + 1);
	PlaceId *known = (PlaceId *)search->places->data;

	g_array_set_size(search->path, 0);
	for (StackId at = stack; at && !known[at]; at = profile_stack(profile, at).parent)
		g_array_append_val(search->path, at);
	for (guint i = search->path->len; i-- > 0;) {
		StackId at = g_array_index(search->path, StackId, i);
		StackNode node = profile_stack(profile, at);
		Frame frame = profile_frame(profile, node.frame);
		Function function = profile_function(profile, frame.function);

		known[at] = stall_places_add(
			stall_finder_places(search->finder), known[node.parent],
			profile_string(profile, function.name),
			profile_string(profile, function.file), frame.kind == FRAME_KERNEL);
	}
	return known[stack];
}

static Sighting sighting_of(const Profile *profile, const Observation *observation)
{
	const Continuity *continuity = &observation->continuity;
	WaitState state = wait_state_of(profile, observation->sample.labels);

	return (Sighting){
		.from_ns = observation->time_ns - observation->duration_ns + continuity->unseen_ns,
		.to_ns = MAX(observation->time_ns, continuity->woken_ns),
		.posture = state == STATE_RUNNABLE || state == STATE_THROTTLED ? SEEN_RUNNABLE
		                                                               : SEEN_BLOCKED,
		.is_uninterruptible = continuity->is_uninterruptible,
		.ends_exactly = continuity->woken_ns != 0,
	};
}

static void see(const Observation *observation, SampleId sample, void *context)
{
	StallSearch *search = context;
	const Profile *profile = search->profile;
	Thread thread = profile_thread(profile, observation->sample.thread);
	Sighting sighting = { observation->time_ns, observation->time_ns, .posture = SEEN_RUNNING };

	if (observation->time_ns <= 0 || !thread.tid)
		return;
	if (sample && timeline_is_full(profile->timeline, profile->samples.count))
		stall_finder_judge(search->finder);
	if (observation->duration_ns && observation_adds_to(profile, observation, METRIC_WAIT))
		sighting = sighting_of(profile, observation);
	else if (observation->duration_ns || !observation_adds_to(profile, observation, METRIC_CPU))
		return;
	sighting.place = place_of(search, observation->sample.stack);
	sighting.tag = sample;
	sighting.sleeps = observation->continuity.sleeps;
	profile->timeline->has_threads_times = true;
	stall_finder_add(search->finder,
	                 &(SightedThread){ (uint64_t)thread.host << 32 | thread.tid,
	                                   profile_string(profile, thread.name),
	                                   profile->recordings.current.period_ns },
	                 &sighting);
}

StallSearch *stall_search_new(Profile *profile, int64_t least_ns)
{
	StallSearch *search = g_new(StallSearch, 1);

	*search = (StallSearch){
		.profile = profile,
		.finder = stall_finder_new(&(StallFinderConfig){ least_ns ?: USUAL_LEAST_STALL_NS,
		                                                 add_stall, mark_idle, search }),
		.places = g_array_new(FALSE, TRUE, sizeof(PlaceId)),
		.path = g_array_new(FALSE, FALSE, sizeof(StackId)),
	};
	profile->onlooker = (Onlooker){ see, search };
	return search;
}

void stall_search_free(StallSearch *search)
{
	if (!search)
		return;
	search->profile->onlooker = (Onlooker){ 0 };
	stall_finder_free(search->finder);
	g_array_unref(search->places);
	g_array_unref(search->path);
	g_free(search);
}

void stall_search_finish(StallSearch *search)
{
	Profile *profile = search->profile;

	search->is_last_round = true;
	stall_finder_cover(search->finder, profile->start_ns, profile->end_ns);
	stall_finder_judge(search->finder);
	keep_longest(profile->timeline);
}
