/* How far apart two costs may be by chance: docs/compare.md. */
#pragma once

#include "converter/diff/scatter.h"

enum { MOST_PRECEDENTS = 8 };

typedef struct {
	const Study *study;
	bool is_exact;      /* then only `least` is set */
	double least;       /* no smaller change is beyond noise */
	Pair weights;       /* of one sample, on average */
	RowCost *variances; /* by row, from sampling */
	RowCost *unrest;    /* by row */
	double spread;
	Scatter *scatter; /* by row, between hosts; NULL unless they are the repeats */
	unsigned precedents[SIDE_COUNT];        /* the causes found so far, by their cheaper side */
	double thresholds[MOST_PRECEDENTS + 1]; /* in standard deviations, by precedents */
} Noise;

/* The suspect is the function that is likeliest to have changed. `hosts` may be NULL. */
Noise *noise_new(const Study *study, uint32_t suspect_row, const HostCosts *hosts);
void noise_free(Noise *noise);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Noise, noise_free)

/* `cost` is that part of the row, or some of it. `rest` is other code that has no known change. */
Change noise_weigh(const Noise *noise, uint32_t row, Part part, Pair cost, Pair rest);

/* Whether all of this code changed by more than a fleet's load does by chance. */
bool noise_load_differs(const Noise *noise, Pair cost);

/* The standard deviation that sampling gives the change of the whole. */
double noise_of_whole(const Noise *noise);
