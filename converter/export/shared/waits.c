#include "converter/export/shared/waits.h"

/* Such as the time that tasks are parked, which is no part of any other metric. */
static bool is_wait_of_its_own(const Profile *profile, MetricId id)
{
	const Metric *metric = profile_metric(profile, id);

	if (metric->role != METRIC_PLAIN || metric->unit_kind != UNIT_NANOSECONDS)
		return false;
	for (SampleId sample = 1; sample <= profile->samples.count; sample++)
		if (profile_value(profile, sample, id) &&
		    wait_state_of(profile, profile_sample(profile, sample).labels) != STATE_RUNNING)
			return true;
	return false;
}

MetricId waits_metric(const Profile *profile, MetricId shown)
{
	MetricId wait = profile_role_metric(profile, METRIC_WAIT);

	if (shown == wait || shown == profile_role_metric(profile, METRIC_WALL))
		return wait;
	return is_wait_of_its_own(profile, shown) ? shown : NO_METRIC;
}

const char *waits_name(WaitState state)
{
	return state == STATE_RUNNING ? "waiting" : wait_state_name(state);
}

CallNodeId *waits_find_waker_marks(const CallTree *tree)
{
	CallNodeId *marks = g_new0(CallNodeId, tree->nodes.count + 1);

	for (CallNodeId node = 1; node <= tree->nodes.count; node++) {
		marks[node] = marks[call_tree_node(tree, node).parent];
		if (!marks[node] && call_site_marks_waker(call_tree_site(tree, node)))
			marks[node] = node;
	}
	return marks;
}

NodeWaits node_waits_of(const CallTree *tree, MetricId shown, bool adds_up)
{
	const Profile *profile = tree->profile;
	MetricId metric = waits_metric(profile, shown);
	NodeWaits waits = { 0 };

	for (SampleId id = 1; metric != NO_METRIC && id <= profile->samples.count; id++) {
		int64_t value =
			MIN(profile_value(profile, id, metric), profile_value(profile, id, shown));

		if (value <= 0)
			continue;
		int64_t **values =
			&waits.by_state[wait_state_of(profile, profile_sample(profile, id).labels)];
		*values = *values ?: g_new0(int64_t, tree->nodes.count + 1);
		(*values)[tree->sample_nodes[id]] += value;
	}
	for (WaitState state = 0; adds_up && state < STATE_COUNT; state++)
		if (waits.by_state[state])
			call_tree_add_up(tree, waits.by_state[state]);
	return waits;
}

void node_waits_clear(NodeWaits *waits)
{
	for (WaitState state = 0; state < STATE_COUNT; state++)
		g_free(waits->by_state[state]);
}

WaitState waits_only_state(const int64_t parts[STATE_COUNT], int64_t total)
{
	for (WaitState state = STATE_RUNNABLE; total && state < STATE_COUNT; state++)
		if (parts[state] == total)
			return state;
	return STATE_RUNNING;
}
