#include "converter/profile/wait_state.h"

const char *wait_state_name(WaitState state)
{
	static const char *const NAMES[STATE_COUNT] = {
		[STATE_RUNNING] = "running",     [STATE_RUNNABLE] = "runnable",
		[STATE_THROTTLED] = "throttled", [STATE_IO] = "io",
		[STATE_LOCK] = "lock",           [STATE_SLEEP] = "sleep",
	};

	return NAMES[state];
}

WaitState wait_state_named(const char *value)
{
	for (WaitState state = STATE_RUNNABLE; *value && state < STATE_COUNT; state++)
		if (g_str_equal(value, wait_state_name(state)))
			return state;
	return STATE_RUNNING;
}

WaitState wait_state_of(const Profile *profile, LabelSetId labels)
{
	return wait_state_named(
		profile_string(profile, profile_label_value(profile, labels, STATE_LABEL)));
}

LabelSetId wait_state_add(Profile *profile, LabelSetId labels, WaitState state)
{
	if (!profile_label_value(profile, labels, STATE_LABEL))
		return profile_add_label(profile, labels, STATE_LABEL, wait_state_name(state));
	quality_add_note(&profile->quality,
	                 "some waits have a label '" STATE_LABEL "' from --label or from their "
	                 "program, and so none that says why they waited; rename it");
	return labels;
}

WaitState stall_state(const Profile *profile, const Stall *stall)
{
	return stall->is_starved
	               ? STATE_RUNNABLE
	               : wait_state_of(profile, profile_sample(profile, stall->sample).labels);
}

FrameId waker_mark_add(Profile *profile, const char *thread, uint32_t tid)
{
	g_autofree char *name = g_strconcat(WAKER_FRAME_PREFIX, thread, "]", NULL);
	Frame frame = profile_frame(profile, profile_add_synthetic_frame(profile, name));

	frame.address = tid;
	return profile_add_frame(profile, frame);
}

char *waker_mark_read(const Profile *profile, FrameId mark, uint32_t *tid)
{
	Frame frame = profile_frame(profile, mark);
	const char *name = profile_string(profile, profile_function(profile, frame.function).name);

	*tid = 0;
	if (!g_str_has_prefix(name, WAKER_FRAME_PREFIX) || !g_str_has_suffix(name, "]"))
		return g_strdup(name);
	*tid = (uint32_t)frame.address;
	name += strlen(WAKER_FRAME_PREFIX);
	return g_strndup(name, strlen(name) - 1);
}

bool stack_ends_in_waker_mark(const Profile *profile, StackId stack)
{
	Frame frame = profile_frame(profile, profile_stack(profile, stack).frame);

	return frame.kind == FRAME_SYNTHETIC &&
	       g_str_has_prefix(
		       profile_string(profile, profile_function(profile, frame.function).name),
		       WAKER_FRAME_PREFIX);
}
