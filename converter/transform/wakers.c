/* --wakers: continues each wait's stack with [woken by THREAD] and that thread's stack. */
#include "common/base/log.h"
#include "converter/profile/rewrite.h"
#include "converter/transform/transform.h"

typedef struct {
	GArray *frames;
	bool found_any;
} Joining;

static bool join_waker(Profile *profile, Sample *sample, void *context)
{
	Joining *joining = context;

	profile_list_frames(profile, sample->waker, joining->frames);
	for (guint i = 0; i < joining->frames->len; i++)
		sample->stack = profile_add_stack(profile, sample->stack,
		                                  g_array_index(joining->frames, FrameId, i));
	joining->found_any |= sample->waker != 0;
	sample->waker = 0;
	return true;
}

static bool join_wakers(Profile *profile, G_GNUC_UNUSED char *const *values,
                        G_GNUC_UNUSED GError **error)
{
	g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(FrameId));
	Joining joining = { frames, false };

	profile_rewrite_samples(profile, join_waker, &joining);
	if (!joining.found_any)
		log_warning("--wakers: no wait has a waker; the agent records them with --off-cpu");
	return true;
}

const Transform wakers_transform = {
	.section = "Shape",
	.option = "wakers",
	.help = "continue each wait with the thread that ended it",
	.needs_wakers = true,
	.apply = join_wakers,
};
