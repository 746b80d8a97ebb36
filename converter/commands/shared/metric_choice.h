/* Chooses the metric to show, and says which inputs have none of it. */
#pragma once

#include "converter/profile/profile.h"

/* Start from all zeros. */
typedef struct {
	GArray *inputs;
	GArray *sums;       /* of each metric, so far */
	bool keeps_to_time; /* by default, although memory or events were recorded */
} MetricChoice;

void metric_choice_clear(MetricChoice *choice);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(MetricChoice, metric_choice_clear)

/* Call it after each input. `name` must outlive the choice. */
void metric_choice_add_input(MetricChoice *choice, const Profile *profile, const char *name);

/* Sets the profile's default metric. `name` is that of --metric, or NULL. */
bool metric_choice_settle(const MetricChoice *choice, Profile *profile, const char *name,
                          GError **error);
