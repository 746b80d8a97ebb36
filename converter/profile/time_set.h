/* Stretches of time, which may overlap and come in any order. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* Start from all zeros. */
typedef struct {
	GArray *stretches;
} TimeSet;

void time_set_clear(TimeSet *set);
void time_set_add(TimeSet *set, int64_t from_ns, int64_t to_ns);

/* The time that any stretch covers. */
int64_t time_set_length_ns(const TimeSet *set);
int64_t time_set_length_within_ns(const TimeSet *set, int64_t from_ns, int64_t to_ns);

/* In Unix time. All zeros for none. */
typedef struct {
	int64_t from_ns;
	int64_t to_ns;
} Period;

void period_widen(Period *period, Period more);
