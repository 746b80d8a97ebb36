/* When each host was recorded, and when it had samples that were selected. */
#pragma once

#include <stdbool.h>

#include "converter/profile/ids.h"
#include "converter/profile/time_set.h"

typedef struct {
	StringId host; /* 0 for the samples that name none */
	TimeSet recorded;
	unsigned whole_runs;

	uint64_t sightings;
	Period seen;           /* from the first to the last */
	Period silence;        /* the longest between two */
	bool has_other_values; /* of the label that is compared */
	bool has_other_labels; /* which --where refused */
	bool is_in_input;
} HostTime;

typedef struct {
	GHashTable *hosts; /* of HostTime by StringId */

	/* Of the input that is being read. Only a trace tells its hosts' times apart. */
	bool is_trace;
	Period covered;
	GPtrArray *in_input; /* of HostTime */
	unsigned earlier_runs;
} HostTimes;

HostTimes *host_times_new(void);
void host_times_free(HostTimes *times);

/* Adds the host if it is new. */
HostTime *host_times_of(HostTimes *times, StringId host);
void host_times_see(HostTimes *times, HostTime *host, Period period);

/* These do nothing if `times` is NULL. `whole_runs` counts those of all inputs so far. */
void host_times_cover_input(HostTimes *times, Period period);
void host_times_cover_host(HostTimes *times, StringId host, Period period);
void host_times_add_whole_run(HostTimes *times, StringId host);
void host_times_end_input(HostTimes *times, unsigned whole_runs);

/*
 * How long the host was recorded. Where a label's values come and go while the agent stays, as
 * containers do, that is only while the selected one was there. `rival`, which may be NULL, is the
 * same host with the other value. In a fleet, so it is with a service that came or went.
 */
int64_t host_time_length_ns(const HostTime *host, const HostTime *rival, bool is_in_fleet);
