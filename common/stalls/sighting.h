/* What the search for stalls is told of a thread, and what it finds. */
#pragma once

#include "common/stalls/places.h"
#include "common/trace/format.h"

typedef enum { SEEN_RUNNING, SEEN_RUNNABLE, SEEN_BLOCKED, POSTURE_COUNT } Posture;

/* A sample of the clock, or of a wait. */
typedef struct {
	int64_t from_ns; /* for how long the thread is known to have been there: */
	int64_t to_ns;   /* equal, unless several visits found one wait */
	PlaceId place;
	uint32_t tag;            /* the caller's */
	uint8_t posture;         /* a Posture */
	uint8_t sleeps;          /* a Sleeps */
	bool is_uninterruptible; /* so it is no idle wait */
	bool ends_exactly;       /* it was woken at `to_ns` */
	uint8_t link;            /* these two are the finder's own; see absences.h */
	bool is_idle;
} Sighting;

/* A wait's sample also has time from before the visit that first found it. That is left out. */
static inline Sighting sighting_of_wait(int64_t end_ns, int64_t duration_ns, Sleeps sleeps)
{
	bool is_known = sleeps == SLEEPS_NONE || sleeps == SLEEPS_UNTOLD;

	return (Sighting){ is_known ? end_ns - duration_ns : end_ns, end_ns, .sleeps = sleeps };
}

typedef struct {
	uint64_t key;      /* the same for all of its sightings, whatever its name */
	const char *name;  /* threads whose names differ only in digits may be one pool */
	int64_t period_ns; /* of the clock's samples */
} SightedThread;

typedef struct {
	uint64_t thread; /* its key */
	int64_t start_ns;
	int64_t end_ns;
	uint32_t tag;       /* of the sighting that stands for most of it */
	bool is_starved;    /* that is of the clock, though the thread had no CPU for most of it */
	bool is_unfinished; /* it goes on where the sightings end */
	bool is_open;       /* later sightings may add to it, and it will be reported again */
} FoundStall;
