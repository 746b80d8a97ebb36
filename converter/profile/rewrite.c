#include "converter/profile/rewrite.h"

#include "converter/profile/timeline.h"

bool *profile_used_stacks(const Profile *profile)
{
	bool *used = g_new0(bool, profile->stacks.count + 1);

	for (SampleId sample = 1; sample <= profile->samples.count; sample++) {
		used[profile_sample(profile, sample).stack] = true;
		used[profile_sample(profile, sample).waker] = true;
	}
	for (StackId stack = profile->stacks.count; stack > 0; stack--)
		used[profile_stack(profile, stack).parent] |= used[stack];
	return used;
}

bool *profile_used_frames(const Profile *profile)
{
	g_autofree bool *used_stacks = profile_used_stacks(profile);
	bool *used = g_new0(bool, profile->frames.count + 1);

	for (StackId stack = 1; stack <= profile->stacks.count; stack++)
		used[profile_stack(profile, stack).frame] |= used_stacks[stack];
	return used;
}

void profile_rewrite_samples(Profile *profile, SampleRewriter rewrite, void *context)
{
	g_auto(Interner) old = profile->samples;
	g_autofree SampleId *new_ids = g_new0(SampleId, old.count + 1);

	interner_init(&profile->samples, sizeof(Sample));
	for (SampleId id = 1; id <= old.count; id++) {
		Sample sample = *(const Sample *)interner_key(&old, id);

		if (rewrite(profile, &sample, context))
			new_ids[id] = interner_add(&profile->samples, &sample, NULL);
	}
	quality_renumber(&profile->quality, new_ids);
	for (guint i = 0; profile->lineage && i < profile->lineage->len; i++)
		g_array_index(profile->lineage, SampleId, i) =
			new_ids[g_array_index(profile->lineage, SampleId, i)];
	if (profile->timeline)
		timeline_renumber(profile->timeline, new_ids);
	for (MetricId id = 0; id < profile->metrics->len; id++) {
		Metric *metric = &g_array_index(profile->metrics, Metric, id);
		g_autoptr(GArray) values = metric->values;

		metric->values = g_array_new(FALSE, TRUE, sizeof(int64_t));
		for (SampleId sample = 1; sample < values->len; sample++) {
			MetricValue value = { id, g_array_index(values, int64_t, sample) };

			if (new_ids[sample])
				profile_add_value(profile, new_ids[sample], value);
			else
				metric->left_out += (double)value.value;
		}
	}
}

static bool move_to_new_stack(G_GNUC_UNUSED Profile *profile, Sample *sample, void *new_stacks)
{
	sample->stack = ((const StackId *)new_stacks)[sample->stack];
	if (sample->waker)
		sample->waker = ((const StackId *)new_stacks)[sample->waker];
	return true;
}

void profile_move_samples(Profile *profile, StackId *new_stacks)
{
	profile_rewrite_samples(profile, move_to_new_stack, new_stacks);
}

void profile_rewrite_frames(Profile *profile, FrameRewriter rewrite, void *context)
{
	uint32_t frame_count = profile->frames.count;
	g_autofree bool *used_frames = profile_used_frames(profile);
	g_autofree bool *used_stacks = profile_used_stacks(profile);
	/* The answer for frame f is replacements[ends[f - 1]] up to replacements[ends[f]]. */
	g_autoptr(GArray) replacements = g_array_new(FALSE, FALSE, sizeof(FrameId));
	g_autofree guint *ends = g_new0(guint, frame_count + 1);

	for (FrameId frame = 1; frame <= frame_count; frame++) {
		if (used_frames[frame])
			rewrite(profile, frame, replacements, context);
		ends[frame] = replacements->len;
	}

	g_auto(Interner) old = profile->stacks;
	g_autofree StackId *new_stacks = g_new0(StackId, old.count + 1);
	interner_init(&profile->stacks, sizeof(StackNode));
	for (StackId id = 1; id <= old.count; id++) {
		const StackNode *node = interner_key(&old, id);

		if (!used_stacks[id])
			continue;
		new_stacks[id] = new_stacks[node->parent];
		for (guint i = ends[node->frame - 1]; i < ends[node->frame]; i++)
			new_stacks[id] = profile_add_stack(profile, new_stacks[id],
			                                   g_array_index(replacements, FrameId, i));
	}
	profile_move_samples(profile, new_stacks);
}
