/* What some hosts say about how uncertain one change is. */
#pragma once

#include "converter/diff/host_costs.h"

/* A row's share of those hosts' whole; or, for the total of row 0, that whole itself. */
typedef struct {
	const Study *study;
	const HostCosts *costs;
	const RowCost *variances; /* by row, from sampling */
	const bool *is_heard;     /* by host */
	uint32_t row;
	Part part;
} Subject;

/* Variances are those of the change, as shares of the square of the mean cost. */
typedef struct {
	double measured; /* with sampling */
	double sampling;
	double per_host; /* what a variance of 1 on each host would add */
	double freedom;  /* the degrees of freedom of `measured` */
	Pair costs;
	Pair bases; /* what those are set against: the whole, or for that the exposure */
} Evidence;

Evidence evidence_gather(const Subject *of);

/* Whether the costlier side owes its cost to a few of its hosts. */
bool evidence_is_local(const Subject *of);
