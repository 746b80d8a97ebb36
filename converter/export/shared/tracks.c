#include "converter/export/shared/tracks.h"

#include <math.h>

#include "converter/profile/timeline.h"

typedef struct {
	Thread thread;
	StringId label;
} TrackKey;

typedef struct {
	Tracks *tracks;
	const Profile *profile;
	Grouping grouping;
	Interner keys;
} Builder;

static void clear_track(void *track)
{
	g_free(((Track *)track)->name);
}

static TrackKey key_of(const Builder *builder, Sample owner)
{
	Thread thread = profile_thread(builder->profile, owner.thread);

	switch (builder->grouping.kind) {
	case GROUP_DEFAULT:
	case GROUP_THREAD:
		return (TrackKey){ .thread = thread };
	case GROUP_PROCESS:
		return (TrackKey){ .thread = { thread.pid, thread.pid, thread.process_name, 0,
			                       thread.host } };
	case GROUP_LABEL:
		return (TrackKey){ .label = profile_label_value(builder->profile, owner.labels,
			                                        builder->grouping.label) };
	default:
		return (TrackKey){ 0 };
	}
}

static char *name_of(const Builder *builder, Sample owner, TrackKey key)
{
	StringId name = key.thread.name ?: key.thread.process_name;

	if (key.label)
		return grouping_name(builder->profile, builder->grouping, owner);
	if (name)
		return g_strdup(profile_string(builder->profile, name));
	if (key.thread.tid)
		return g_strdup_printf("tid %u", key.thread.tid);
	return g_strdup(builder->grouping.kind == GROUP_LABEL ? "[no label]" : "[all]");
}

static Track *add_owner(Builder *builder, Sample owner)
{
	Tracks *tracks = builder->tracks;
	bool added;

	owner.stack = owner.waker = 0;
	uint32_t id = interner_add(&tracks->owners, &owner, &added);
	if (added) {
		TrackKey key = key_of(builder, owner);
		guint index = interner_add(&builder->keys, &key, &added) - 1;

		if (added)
			g_array_append_vals(tracks->list,
			                    &(Track){ name_of(builder, owner, key), key.thread, 0 },
			                    1);
		g_array_append_val(tracks->owner_tracks, index);
	}
	return tracks_at(tracks, g_array_index(tracks->owner_tracks, guint, id - 1));
}

static int compare_heavier(const void *left, const void *right)
{
	double a = *(const double *)left, b = *(const double *)right;

	return (a < b) - (a > b);
}

static void join_light_tracks(Tracks *tracks)
{
	guint count = tracks->list->len, kept = 0, ties = 0;
	g_autofree double *weights = g_new(double, count);
	g_autofree guint *places = g_new(guint, count);
	Track others = { .name = g_strdup(OTHER_TRACKS_NAME) };

	for (guint i = 0; i < count; i++)
		weights[i] = tracks_at(tracks, i)->weight;
	qsort(weights, count, sizeof *weights, compare_heavier);
	double least = weights[MAX_TRACKS - 2];
	for (guint i = 0; i < MAX_TRACKS - 1; i++)
		ties += weights[i] == least;

	for (guint i = 0; i < count; i++) {
		Track track = *tracks_at(tracks, i);

		tracks_at(tracks, i)->name = NULL;
		if (track.weight > least || (track.weight == least && ties)) {
			ties -= track.weight == least;
			places[i] = kept;
			*tracks_at(tracks, kept++) = track;
		} else {
			places[i] = MAX_TRACKS - 1;
			others.weight += track.weight;
			clear_track(&track);
		}
	}
	g_array_set_size(tracks->list, kept);
	g_array_append_val(tracks->list, others);
	tracks->joined = count - kept;
	for (guint i = 0; i < tracks->owner_tracks->len; i++) {
		guint *track = &g_array_index(tracks->owner_tracks, guint, i);

		*track = places[*track];
	}
}

void tracks_init(Tracks *tracks, const Profile *profile, const ExportOptions *options,
                 bool with_markers)
{
	Builder builder = { tracks, profile, .grouping = options->grouping };
	const GArray *markers =
		with_markers && profile->timeline ? profile->timeline->markers : NULL;

	*tracks = (Tracks){ .list = g_array_new(FALSE, FALSE, sizeof(Track)),
		            .owner_tracks = g_array_new(FALSE, FALSE, sizeof(guint)) };
	g_array_set_clear_func(tracks->list, clear_track);
	interner_init(&tracks->owners, sizeof(Sample));
	interner_init(&builder.keys, sizeof(TrackKey));
	for (SampleId id = 1; id <= profile->samples.count; id++) {
		int64_t value = profile_value(profile, id, options->metric);

		if (value)
			add_owner(&builder, profile_sample(profile, id))->weight +=
				fabs((double)value);
	}
	for (guint i = 0; markers && i < markers->len; i++)
		add_owner(&builder, (Sample){ .thread = g_array_index(markers, Marker, i).thread });
	for (guint i = 0; markers && i < profile->timeline->stalls->len; i++)
		add_owner(
			&builder,
			profile_sample(profile,
		                       g_array_index(profile->timeline->stalls, Stall, i).sample));
	if (!tracks->list->len)
		add_owner(&builder, (Sample){ 0 });
	interner_clear(&builder.keys);

	if (tracks->list->len > MAX_TRACKS)
		join_light_tracks(tracks);
	for (guint i = 0; i < tracks->list->len; i++)
		if (tracks_at(tracks, i)->weight > tracks_at(tracks, tracks->heaviest)->weight)
			tracks->heaviest = i;
}

void tracks_clear(Tracks *tracks)
{
	g_array_unref(tracks->list);
	g_array_unref(tracks->owner_tracks);
	interner_clear(&tracks->owners);
}

guint tracks_find(const Tracks *tracks, Sample sample)
{
	sample.stack = sample.waker = 0;
	return g_array_index(tracks->owner_tracks, guint,
	                     interner_find(&tracks->owners, &sample) - 1);
}
