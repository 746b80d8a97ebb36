/* Turns the scheduler's count of a thread's sleeps into those since its last sample. */
#pragma once

#include <glib.h>

#include "bpf/base/shared.h"
#include "common/trace/format.h"

/* Start from all zeros. */
typedef struct {
	GHashTable *last; /* the count, by TID */
	int64_t start_ns; /* of the recording */
} SleepCounts;

void sleep_counts_clear(SleepCounts *counts);

/* Only for a sample that will be written. */
Sleeps sleep_counts_take(SleepCounts *counts, const struct raw_sample *sample);
