/* --no-inline: an inlined function's cost goes to the line that called it. */
#include "converter/profile/rewrite.h"
#include "converter/transform/transform.h"

static void drop_if_inlined(Profile *profile, FrameId frame, GArray *replacement,
                            G_GNUC_UNUSED void *context)
{
	if (!(profile_frame(profile, frame).flags & FRAME_INLINED))
		g_array_append_val(replacement, frame);
}

static bool drop_inlined_frames(Profile *profile, G_GNUC_UNUSED char *const *values,
                                G_GNUC_UNUSED GError **error)
{
	profile_rewrite_frames(profile, drop_if_inlined, NULL);
	return true;
}

const Transform no_inline_transform = {
	.section = "Shape",
	.option = "no-inline",
	.help = "count inlined functions as their callers",
	.apply = drop_inlined_frames,
};
