#include "converter/transform/stack_edits.h"

#include "converter/profile/rewrite.h"

FrameId stacks_detach_frame(Profile *profile, FrameId id)
{
	Frame frame = profile_frame(profile, id);

	frame.flags &= ~FRAME_INLINED;
	return profile_add_frame(profile, frame);
}

static bool is_kept(G_GNUC_UNUSED Profile *profile, Sample *sample, void *kept_stacks)
{
	return ((const bool *)kept_stacks)[sample->stack];
}

void stacks_keep_samples(Profile *profile, const bool *is_chosen, bool keep_chosen)
{
	g_autofree bool *kept = g_new(bool, profile->stacks.count + 1);

	kept[0] = !keep_chosen;
	for (StackId id = 1; id <= profile->stacks.count; id++) {
		StackNode node = profile_stack(profile, id);

		kept[id] = is_chosen[profile_frame(profile, node.frame).function]
		                   ? keep_chosen
		                   : kept[node.parent];
	}
	profile_rewrite_samples(profile, is_kept, kept);
}

bool stacks_remove_frames(Profile *profile, const bool *is_chosen)
{
	uint32_t count = profile->stacks.count;
	g_autofree bool *used = profile_used_stacks(profile);
	g_autofree StackId *new_stacks = g_new0(StackId, count + 1);
	g_autofree bool *lost_host = g_new0(bool, count + 1); /* for what is inlined into it */
	bool removed_any = false, kept_any = false;

	for (StackId id = 1; id <= count; id++) {
		StackNode node = profile_stack(profile, id);
		Frame frame = profile_frame(profile, node.frame);

		if (!used[id])
			continue;
		new_stacks[id] = new_stacks[node.parent];
		if (is_chosen[frame.function]) {
			lost_host[id] = lost_host[node.parent] || !(frame.flags & FRAME_INLINED);
			removed_any = true;
			continue;
		}
		if (lost_host[node.parent])
			node.frame = stacks_detach_frame(profile, node.frame);
		new_stacks[id] = profile_add_stack(profile, new_stacks[id], node.frame);
		kept_any = true;
	}
	profile_move_samples(profile, new_stacks);
	return kept_any || !removed_any;
}

bool *stacks_used_functions(const Profile *profile)
{
	g_autofree bool *frames = profile_used_frames(profile);
	bool *used = g_new0(bool, profile->functions.count + 1);

	for (FrameId id = 1; id <= profile->frames.count; id++)
		used[profile_frame(profile, id).function] |= frames[id];
	return used;
}
