#include "converter/commands/info/uses.h"

static int compare_threads(const void *left, const void *right)
{
	const ThreadUse *a = left, *b = right;

	return (a->value < b->value) - (a->value > b->value);
}

GArray *info_list_threads(const Profile *profile)
{
	g_autofree guint *places = g_new0(guint, profile->threads.count + 1); /* index + 1 */
	GArray *uses = g_array_new(FALSE, FALSE, sizeof(ThreadUse));

	for (SampleId sample = 1; sample <= profile->samples.count; sample++) {
		ThreadId id = profile_sample(profile, sample).thread;
		Thread thread = profile_thread(profile, id);

		/* What belongs to a process as a whole, such as the time of its tasks. */
		if (!id || (thread.pid && !thread.tid && !thread.name))
			continue;
		if (!places[id]) {
			g_array_append_vals(uses, &(ThreadUse){ thread, 0 }, 1);
			places[id] = uses->len;
		}
		g_array_index(uses, ThreadUse, places[id] - 1).value +=
			profile_value(profile, sample, profile->default_metric);
	}
	g_array_sort(uses, compare_threads);
	return uses;
}

GArray *info_list_labels(const Profile *profile)
{
	g_autofree bool *visited = g_new0(bool, profile->label_sets.count + 1);
	GArray *labels = g_array_new(FALSE, FALSE, sizeof(Label));
	g_auto(Interner) seen;

	interner_init(&seen, sizeof(Label));
	for (SampleId sample = 1; sample <= profile->samples.count; sample++) {
		LabelSetId id = profile_sample(profile, sample).labels;

		for (; id && !visited[id]; id = profile_label_set(profile, id).rest) {
			Label label = profile_label_set(profile, id).label;
			bool is_new;

			visited[id] = true;
			interner_add(&seen, &label, &is_new);
			if (is_new)
				g_array_append_val(labels, label);
		}
	}
	return labels;
}
