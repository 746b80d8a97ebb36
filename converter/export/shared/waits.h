/* The part of a metric that is waiting, by state. Here STATE_RUNNING is a wait of unknown state. */
#pragma once

#include "converter/export/shared/call_tree.h"
#include "converter/profile/wait_state.h"

/* The metric that holds the waiting part of `shown`, or NO_METRIC. */
MetricId waits_metric(const Profile *profile, MetricId shown);

/* The state's name, or "waiting". The style sheets have a colour for each. */
const char *waits_name(WaitState state);

/* By state and CallNodeId. NULL for a state that nothing has. */
typedef struct {
	int64_t *by_state[STATE_COUNT];
} NodeWaits;

/* Of the samples that end at each node, or with `adds_up` of all that pass through it. */
NodeWaits node_waits_of(const CallTree *tree, MetricId shown, bool adds_up);
void node_waits_clear(NodeWaits *waits);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(NodeWaits, node_waits_clear)

/* A new array by CallNodeId: the [woken by THREAD] that each node is or is below, or 0. */
CallNodeId *waits_find_waker_marks(const CallTree *tree);

/* The state that has all of `total`, or STATE_RUNNING. */
WaitState waits_only_state(const int64_t parts[STATE_COUNT], int64_t total);
