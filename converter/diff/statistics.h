/* Brings BEFORE to AFTER's length, tells changes from noise, and ranks them: docs/compare.md. */
#pragma once

#include "converter/profile/difference.h"

/* What is taken to be the same in both profiles. */
typedef enum {
	NORMALIZE_STEADY, /* the cost of the functions that did not change */
	NORMALIZE_TOTAL,
	NORMALIZE_DURATION,
	NORMALIZE_NONE, /* the work that was done */
} Normalization;

/* Completes what diff_merge() began. `period_ratio` is BEFORE's sampling period over AFTER's. */
void diff_measure(const Profile *profile, const GArray *wander, Normalization normalization,
                  double period_ratio, Difference *difference);
