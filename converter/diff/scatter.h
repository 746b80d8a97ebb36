/* How far hosts disagree about each change, beyond what sampling explains. */
#pragma once

#include "converter/diff/host_costs.h"

typedef struct {
	double variance; /* of the change between the sides' means, as a share of the cost */
	double freedom;  /* the degrees of freedom of that estimate */
	bool is_local;   /* a few hosts have all of the cost */
} PartScatter;

/* A row's is that of its ratio to all other code. Row 0's total has that of the whole itself. */
typedef struct {
	PartScatter parts[PART_COUNT];
} Scatter;

/* A new array, by row. `variances` is what sampling gives each. */
Scatter *scatter_measure(const Study *study, const HostCosts *costs, const RowCost *variances);

/* What a variance grows by, so that a normal threshold does the work of Student's t. */
double scatter_stretch(PartScatter scatter, double threshold);
