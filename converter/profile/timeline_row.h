/* One observation on a timeline, or several of one sample. */
#pragma once

#include <stdbool.h>

#include "converter/profile/ids.h"

/* Unix times, equal for an instant. A merged row reaches from its first part to its last. */
typedef struct {
	int64_t start_ns;
	int64_t end_ns;
	SampleId sample;
	bool is_merged;
	bool is_spared; /* by the merge that is under way */
} TimelineRow;
