#include "converter/export/firefox/stalls.h"

#include "converter/export/shared/stall_text.h"

static void free_episodes(void *episodes)
{
	if (episodes)
		g_array_unref(episodes);
}

/* By ThreadId: NULL, or the joined Episodes of its markers of stalls. */
static GPtrArray *find_marked(const Profile *profile)
{
	const GArray *markers = profile->timeline->markers;
	GPtrArray *marked = g_ptr_array_new_with_free_func(free_episodes);

	g_ptr_array_set_size(marked, (int)profile->threads.count + 1);
	for (guint i = 0; i < markers->len; i++) {
		Marker marker = g_array_index(markers, Marker, i);
		void **episodes = &marked->pdata[marker.thread];

		if (!g_str_equal(profile_string(profile, marker.type), FIREFOX_STALL_TYPE))
			continue;
		*episodes = *episodes ?: g_array_new(FALSE, FALSE, sizeof(Episode));
		g_array_append_vals(*episodes, &(Episode){ marker.start_ns, marker.end_ns, 0 }, 1);
	}
	for (guint thread = 0; thread < marked->len; thread++)
		if (marked->pdata[thread])
			episodes_join(marked->pdata[thread]);
	return marked;
}

/* A stall that is found again in a file's samples has nearly, but not quite, the same times. */
static bool overlaps_any(const GArray *episodes, Stall stall)
{
	guint next = episodes_find(episodes, stall.start_ns);

	return next < episodes->len &&
	       g_array_index(episodes, Episode, next).start_ns < stall.end_ns;
}

GArray *firefox_stalls_list(const Profile *profile)
{
	g_autoptr(GPtrArray) marked = find_marked(profile);
	GArray *stalls = g_array_new(FALSE, FALSE, sizeof(Stall));

	for (guint i = 0; i < profile->timeline->stalls->len; i++) {
		Stall stall = g_array_index(profile->timeline->stalls, Stall, i);
		const GArray *own = marked->pdata[profile_sample(profile, stall.sample).thread];

		if (!own || !overlaps_any(own, stall))
			g_array_append_val(stalls, stall);
	}
	return stalls;
}

NewMarker firefox_stall_marker(const Sequence *sequence, Stall stall,
                               MarkerField fields[FIREFOX_STALL_FIELDS])
{
	const Profile *profile = sequence->profile;
	Thread thread = profile_thread(profile, profile_sample(profile, stall.sample).thread);
	StallText text = stall_text_of(profile, sequence->names, stall);
	const char *state = wait_state_name(text.state);
	g_autofree char *summary =
		g_strconcat(state, *text.function ? " in " : "", text.function, NULL);
	const MarkerField all[FIREFOX_STALL_FIELDS] = {
		{ "thread", profile_string(profile, thread.name) }, /* a track may have several */
		{ "state", state },
		{ "function", text.function },
		{ "stack", text.stack },
		{ "waker", text.waker },
		{ "waker's stack", text.waker_stack },
		{ "end", stall.is_unfinished ? "not seen" : "" },
	};
	NewMarker marker = {
		.name = "Stall",
		.start_ns = stall.start_ns,
		.end_ns = stall.end_ns,
		.text = names_add(sequence->names, summary),
		.type = FIREFOX_STALL_TYPE,
		.fields = fields,
	};

	for (size_t i = 0; i < FIREFOX_STALL_FIELDS; i++)
		if (*all[i].value)
			fields[marker.field_count++] = all[i];
	return marker;
}
