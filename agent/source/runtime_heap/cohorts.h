/*
 * When the objects that one site has in use were allocated. Counts do not tell which objects were
 * freed, so the newest go first: what counts as born after some time is the growth since then. A
 * cache that replaces its entries is therefore as old as its size.
 */
#pragma once

#include "agent/runtime/heap.h"

typedef struct {
	int64_t born_ns;
	double objects;
} Cohort;

/* Start from all zeros. */
typedef struct {
	Cohort *list; /* the oldest first: survivors, and then all objects that are yet to be judged
	               */
	uint16_t count;
	uint16_t judged_count;
	float share;
	int64_t first_ns;
	double allocated; /* these two are the site's */
	double judged;
} Cohorts;

void cohorts_clear(Cohorts *cohorts);

/* The site's new objects are born at that time. Neighbours are joined until `most` are left. */
void cohorts_update(Cohorts *cohorts, const HeapSite *site, int64_t born_ns, size_t most);

static inline double cohorts_in_use_at(const Cohorts *cohorts, size_t index)
{
	return cohorts->list[index].objects * (index < cohorts->judged_count ? 1 : cohorts->share);
}

double cohorts_in_use(const Cohorts *cohorts);
