/* Gathers what has fired, and decides when the snapshot for it is taken. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "agent/snapshot/alarm.h"
#include "common/base/clock.h"

#define SNAPSHOT_PAST_NS (300 * NS_PER_SECOND)
#define SNAPSHOT_AFTERMATH_NS (3 * NS_PER_SECOND)
#define SNAPSHOT_POSTPONEMENT_NS (7 * NS_PER_SECOND) /* for the aftermath of later firings */
/* After a burst, triggers get one in this long. Those that have to wait share it. */
#define SNAPSHOT_INTERVAL_NS (60 * NS_PER_SECOND)

enum { SNAPSHOT_BURST = 5, MAX_NAMED_FIRINGS = 8 /* of a kind; the others are counted */ };

/* One snapshot to be taken. */
typedef struct {
	const char *kind; /* of the first firing */
	int64_t past_ns;  /* how far back it goes */
	GPtrArray *notes; /* what fired */
} Order;

void order_free(Order *order);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Order, order_free)

typedef struct Schedule Schedule;

Schedule *schedule_new(void);
void schedule_free(Schedule *schedule);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Schedule, schedule_free)

/*
 * Gives the line that names it, or NULL if it is only counted. A firing of no process is a user's
 * request, and does not wait for the interval. `kind` must be a constant.
 */
const char *schedule_add(Schedule *schedule, const Firing *firing, int64_t now_ns);

/* INT64_MAX if nothing has fired. */
int64_t schedule_due_ns(const Schedule *schedule);

/* For all that has fired, due or not. NULL if nothing has. */
Order *schedule_take(Schedule *schedule, int64_t now_ns);
