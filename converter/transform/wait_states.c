#include "converter/transform/wait_states.h"

#include "common/stalls/purpose.h"
#include "converter/profile/rewrite.h"
#include "converter/profile/wait_state.h"

typedef struct {
	uint8_t *purposes; /* by FunctionId, plus 1; 0 until it is needed */
	SampleId sample;   /* the last that was rewritten */
	MetricId wait;
} Settling;

static WaitPurpose purpose_of_stack(const Profile *profile, StackId stack, uint8_t *purposes)
{
	WaitPurpose purpose = PURPOSE_UNTOLD;

	for (; stack; stack = profile_stack(profile, stack).parent) {
		Frame frame = profile_frame(profile, profile_stack(profile, stack).frame);
		Function function = profile_function(profile, frame.function);
		uint8_t *known = &purposes[frame.function];

		if (!*known)
			*known = 1 + wait_purpose_of(profile_string(profile, function.name),
			                             profile_string(profile, function.file),
			                             frame.kind == FRAME_KERNEL);
		purpose = MAX(purpose, (WaitPurpose)(*known - 1));
	}
	return purpose;
}

static WaitState state_for(WaitPurpose purpose, WaitState so_far)
{
	switch (purpose) {
	case PURPOSE_RAW_SEMAPHORE:
	case PURPOSE_SEMAPHORE:
	case PURPOSE_MUTEX:
		return STATE_LOCK;
	case PURPOSE_STREAM:
	case PURPOSE_DISK:
		return STATE_IO;
	case PURPOSE_DELAY:
	case PURPOSE_STOPPED:
		return STATE_SLEEP;
	default:
		return so_far;
	}
}

static LabelSetId with_state(Profile *profile, LabelSetId id, WaitState state)
{
	LabelSet set = profile_label_set(profile, id);
	const char *key = profile_string(profile, set.label.key);

	if (g_str_equal(key, STATE_LABEL))
		return wait_state_add(profile, set.rest, state);
	return profile_add_label(profile, with_state(profile, set.rest, state), key,
	                         profile_string(profile, set.label.value));
}

static bool settle_sample(Profile *profile, Sample *sample, void *context)
{
	Settling *settling = context;
	Thread thread = profile_thread(profile, sample->thread);

	/* A task has no thread, and its runtime has told its state. */
	if (!profile_value(profile, ++settling->sample, settling->wait) ||
	    (thread.pid && !thread.tid))
		return true;
	WaitState so_far = wait_state_of(profile, sample->labels);

	if (so_far != STATE_SLEEP && so_far != STATE_IO)
		return true;
	WaitState state =
		state_for(purpose_of_stack(profile, sample->stack, settling->purposes), so_far);

	if (state != so_far)
		sample->labels = with_state(profile, sample->labels, state);
	return true;
}

void wait_states_settle_in(Profile *profile, MetricId metric)
{
	g_autofree uint8_t *purposes = g_new0(uint8_t, profile->functions.count + 1);
	Settling settling = { purposes, 0, metric };

	if (settling.wait != NO_METRIC)
		profile_rewrite_samples(profile, settle_sample, &settling);
}

void wait_states_settle(Profile *profile)
{
	wait_states_settle_in(profile, profile_role_metric(profile, METRIC_WAIT));
}
