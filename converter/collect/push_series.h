/* The samples of one process name of one agent, shaped and split to fit Pyroscope's limits. */
#pragma once

#include "converter/collect/pyroscope.h"
#include "converter/profile/profile.h"

enum { PUSH_MAX_LABELS = 30 - 1 }; /* __name__ comes on top */

typedef struct {
	GHashTable *labels; /* all but __name__ */
	GArray *samples;    /* of SampleId */
	int64_t start_ns;
	int64_t end_ns;
	int64_t period_ns;
	bool has_all_labels;
} PushSeries;

/* Takes its times from the profile as it is now. */
void push_series_init(PushSeries *series, const Profile *profile, LabelSetId labels,
                      const char *host, const char *process);
void push_series_clear(PushSeries *series);

/* Pyroscope would cut a deep stack at the leaf's end, and so charge the wrong function. */
void push_series_fit_depth(Profile *profile);

void push_series_send(const PushSeries *series, const Profile *profile, Pyroscope *server);
