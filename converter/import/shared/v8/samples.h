/* Adds a V8 profile to the model. */
#pragma once

#include "converter/import/shared/input.h"
#include "converter/import/shared/v8/profile.h"

typedef struct {
	const Input *input;
	Profile *profile;
	ThreadId thread;
	int64_t from_ns;   /* another profile has the thread's time before this */
	uint64_t unplaced; /* is added to: samples that lack their node or their time */
} V8Target;

/* Changes `v8` as v8_times_settle() does. */
bool v8_samples_observe(V8Profile *v8, V8Target *target, GError **error);

/* Once for a file. */
void v8_samples_remark(const V8Target *target);
