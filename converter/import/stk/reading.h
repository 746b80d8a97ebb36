/* One sample of a trace in a profile's terms, and what it adds to the profile's quality. */
#pragma once

#include "converter/profile/profile.h"

typedef struct {
	Observation observation;
	Truncation walk;
	bool unwound_in_kernel;
	bool records_waits; /* its segment does */
	Demand demand;
} StkReading;

void stk_reading_observe(Profile *profile, const StkReading *reading);

/* For an entry of an inventory, which is no sample that could have been lost. */
void stk_reading_observe_held(Profile *profile, const StkReading *reading);
