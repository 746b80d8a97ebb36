/*
 * Tells how many of a bucket's objects are in use. Go's own profile gives those that the last but
 * one collection kept. In a leak that can be a quarter, and it includes whatever was allocated
 * while that collection was marking, garbage or not.
 *
 * Here an object is judged only by a collection that began after it was allocated. The others count
 * by the share of the bucket's latest judged objects by which its survivors have grown.
 */
#pragma once

#include "agent/runtime/go/buckets.h"

/* In sampled objects. Start from all zeros. */
typedef struct {
	uint64_t allocated; /* these two are Go's counts at the last collection that was taken in */
	uint64_t freed;
	double judged;
	float survivors;
	float share;
} GoSurvival;

/* `in_marking` is the part of the last cycle's bytes that came while its collection was marking. */
void go_survival_update(GoSurvival *survival, const GoCounts *counts, double in_marking);
