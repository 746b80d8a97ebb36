/* What the finder keeps of one thread. */
#pragma once

#include "common/stalls/habit.h"
#include "common/stalls/idle_sites.h"

/* Luck has less than this chance, e^-16 or one in ten million, to pass for evidence. */
#define SURE_EVIDENCE 16.0

/* Between a sighting and the one before. */
typedef enum {
	LINK_SOLID,   /* the thread has not slept in between */
	LINK_GUESSED, /* the input does not say, but they are neighbours */
	LINK_SLEPT,   /* in a wait that was not seen */
	LINK_NONE,
} Link;

/* See saturation.c. */
typedef struct {
	double sum;
	int64_t at_work_ns; /* when it was last seen so */
	PlaceId poll;
} Load;

typedef struct {
	uint64_t key;
	uint32_t name_hash; /* less its digits */
	int64_t period_ns;
	int64_t first_ns;
	int64_t last_ns;
	bool has_waits;
	bool tells_sleeps;
	/* Its idle call, if that may return without sleeping, since work is waiting. Or 0. */
	PlaceId busy_poll;
	Load load;

	GArray *sightings; /* that have not been judged for good */
	guint linked;      /* how many of them have been through a round already */
	int64_t judged_ns; /* where the others ended */
	uint64_t guessed_links;
	uint64_t untold_links; /* guessed or not */

	IdleSites sites;
	Habit habit;
	Habit *pool; /* of the threads with its name and its idle wait, or NULL */
} Watch;

/* A watch's sightings from `begin` up to, but not at, `end`. */
typedef struct {
	guint begin;
	guint end;
} Range;

static inline Sighting *watch_sighting(const Watch *watch, guint index)
{
	return &g_array_index(watch->sightings, Sighting, index);
}
