/* Reads the agent's own blocks, and shows the search for stalls what `stacktap stalls` shows it. */
#pragma once

#include "common/stalls/finder.h"

typedef struct {
	uint32_t pid;
	char *process_name;
	char *name;
	int64_t told_until_ns; /* the caller's */

	/* Its latest wait, which is written in parts and gets its exact end from its waker. */
	Sighting wait;
	bool is_waiting;
	bool is_held; /* the finder has not had all of it */
	int64_t seen_ns;
} SeenThread;

typedef struct Sightings Sightings;

Sightings *sightings_new(const StallFinderConfig *config);
void sightings_free(Sightings *sightings);

/* In the order of writing. */
void sightings_add_block(Sightings *sightings, GBytes *block);

/* Has the stalls reported, with TIDs as their threads and Unix times. Then bounds the memory. */
void sightings_judge(Sightings *sightings);

/* These two are for a stall that is being reported. */
SeenThread *sightings_thread(const Sightings *sightings, uint64_t tid);
int64_t sightings_monotonic_ns(const Sightings *sightings, int64_t unix_ns);
