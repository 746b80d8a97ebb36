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

WaitState wait_state_of(const Profile *profile, LabelSetId labels)
{
	const char *value =
		profile_string(profile, profile_label_value(profile, labels, STATE_LABEL));

	for (WaitState state = STATE_RUNNABLE; *value && state < STATE_COUNT; state++)
		if (g_str_equal(value, wait_state_name(state)))
			return state;
	return STATE_RUNNING;
}
