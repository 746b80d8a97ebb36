#include "converter/transform/wait_frames.h"

#include "common/stalls/purpose.h"
#include "converter/profile/rewrite.h"
#include "converter/profile/wait_state.h"

/* How far a frame is from the program's own code. */
typedef enum { LAYER_PROGRAM, LAYER_RUNTIME, LAYER_C_LIBRARY, LAYER_KERNEL } Layer;

static Layer layer_of(const Profile *profile, Frame frame)
{
	Function function = profile_function(profile, frame.function);
	const char *name = profile_string(profile, function.name);
	const char *module =
		frame.kind == FRAME_NATIVE ? profile_module_name(profile, function.module) : "";

	if (frame.kind == FRAME_KERNEL || g_str_equal(name, BLOCKED_FRAME_NAME) ||
	    g_str_equal(name, RUNNABLE_FRAME_NAME))
		return LAYER_KERNEL;
	if (function_helps_to_wait(name, profile_string(profile, function.file), module))
		return LAYER_RUNTIME;
	return function_is_of_c_library(name, module) ? LAYER_C_LIBRARY : LAYER_PROGRAM;
}

StackId wait_frames_cut_stack(const Profile *profile, StackId stack)
{
	Layer best = LAYER_KERNEL;

	/* The innermost frame of the nearest layer that it has. */
	for (StackId at = stack; at && best > LAYER_PROGRAM;
	     at = profile_stack(profile, at).parent) {
		Frame frame = profile_frame(profile, profile_stack(profile, at).frame);
		Layer layer = layer_of(profile, frame);

		/* A mark such as [truncated] is no caller. */
		if (frame.kind == FRAME_SYNTHETIC && layer != LAYER_KERNEL)
			return best == LAYER_KERNEL ? at : stack;
		if (layer < best) {
			best = layer;
			stack = at;
		}
	}
	return stack;
}

static bool cut_sample(Profile *profile, Sample *sample, G_GNUC_UNUSED void *context)
{
	if (wait_state_of(profile, sample->labels) != STATE_RUNNING)
		sample->stack = wait_frames_cut_stack(profile, sample->stack);
	return true;
}

void wait_frames_cut(Profile *profile)
{
	if (g_hash_table_contains(profile->string_ids, STATE_LABEL))
		profile_rewrite_samples(profile, cut_sample, NULL);
}
