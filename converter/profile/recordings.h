/* How the recordings that add up to a profile differ, which decides what can be compared. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* One input, or one run of an agent in it. */
typedef struct {
	int64_t period_ns; /* 0 if it is not sampled by time */
	bool records_waits;
	unsigned topics; /* a bit for each MetricTopic */

	/* Of what was selected. */
	bool has_samples;
	bool has_cpu;
} RecordingTraits;

/* Start from all zeros. */
typedef struct {
	RecordingTraits current;

	/* Of those that have ended. */
	int64_t first_period_ns;
	bool differ_in_rate;
	bool some_have_waits;
	bool some_lack_waits;
	unsigned lacking_topics; /* in some */
	bool some_lack_cpu;      /* although they count samples */

	uint32_t boot;       /* a StringId: the boot ID of the latest that has one */
	bool differ_in_boot; /* or some have none */
} Recordings;

/* For each recording; 0 if it does not tell. */
void recordings_add_boot(Recordings *all, uint32_t boot);

/* Takes in `current`, and clears it for the next. */
void recordings_end_one(Recordings *all);
