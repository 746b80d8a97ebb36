/* A weighted median, which a few functions that changed cannot move. */
#pragma once

#include <glib.h>

typedef struct {
	double value;
	double weight;
} Vote;

/* Sorts the array of Vote, which must not be empty. */
double votes_median(GArray *votes);
